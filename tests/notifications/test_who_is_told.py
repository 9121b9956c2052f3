from datetime import timedelta

from django.utils import timezone

from chatapp.accounts.actions import save_user
from chatapp.accounts.models import User
from chatapp.calls import notices
from chatapp.notifications.models import Notice
from chatapp.servers.listings import refresh_tools
from chatapp.servers.models import Server
from tests.engine.test_changed_tools import described_anew, held, with_another_argument
from tests.fakes.provider import Tool
from tests.notifications.setting import ADDRESSES, events, skip_the_back_off, webhook
from tests.people import LARGE, REFUND, REFUNDS, lookup, refund, refund_of

ASKED = "Needs approval: Refund order"
FINANCE_ASKED = [("finance-1", ASKED), ("finance-2", ASKED)]
echo = Tool("store", "echo", {"text": "Hello"})


def test_reviewers_hear_once_of_a_waiting_call_and_its_requester_of_the_result(team, mail):
    team.declare(users=ADDRESSES)
    _, call = team.propose(refund)
    notices.look_again()
    team.sweep()
    assert f"/calls/{call['id']}/" in mail.mails[0].get_content()
    assert mail.take() == FINANCE_ASKED
    team.finance.approve(call)
    team.settle()
    assert "Refunded" not in mail.mails[0].get_content()
    assert mail.take() == [("support", "Ran: Refund order")]


def test_nothing_is_said_of_an_allowed_call_ones_own_card_or_a_grant(office, mail, receiver):
    office.declare(channels=[webhook(receiver().up())])
    office.propose(lookup)
    office.support.approve(office.propose(echo)[1], grant="always")
    office.settle()
    assert office.propose(echo)[1]["state"] == "succeeded"
    assert not Notice.objects.exists()


def test_a_requester_is_not_told_what_they_did_themselves(office, mail):
    office.declare(users=[{"username": "support", "groups": ["Finance"]}], rules=[{**REFUNDS, "self_approval": True}])
    office.support.approve(office.propose(refund_of(1))[1])
    office.settle()
    office.support.post(f"calls/{office.propose(refund_of(2))[1]['id']}/withdraw")
    office.settle()
    office.support.post(f"conversations/{office.propose(refund_of(3))[0]['id']}/stop")
    office.settle()
    assert mail.take() == sorted(FINANCE_ASKED * 3)


def test_a_vote_tells_nobody_and_an_edit_tells_those_who_must_vote_again(office, mail):
    office.declare(rules=[LARGE])
    _, call = office.propose(refund)
    mail.take()
    office.finance.approve(call)
    office.settle()
    assert mail.take() == []
    office.finance_2.approve(call, arguments={**REFUND, "amount": 600})
    office.settle()
    assert "amount: 600" in mail.mails[0].get_content()
    assert mail.take() == [("finance-1", "Edited, needs approval: Refund order")]
    office.finance.deny(call, revision=2, reason="private-reason")
    office.settle()
    assert "private-reason" not in mail.mails[0].get_content()
    assert mail.take() == [("support", "Denied: Refund order")]


def test_only_the_newcomers_hear_when_a_rule_or_a_group_brings_them_in(office, mail, receiver):
    finance, legal = receiver().up(), receiver().up()
    report = office.declare(
        users=[{"username": "outsider", "groups": ["Legal"]}],
        channels=[webhook(finance, reviewers="Finance"), webhook(legal, name="Legal", reviewers="Legal")],
    )
    assert report[-1] == "warning: channel Legal: No rule asks Legal, so it will hear nothing."
    office.propose(refund)
    assert (mail.take(), events(finance), events(legal)) == (FINANCE_ASKED, ["call.waiting"], [])
    office.declare(rules=[{**REFUNDS, "name": "Legal too", "reviewers": "Legal"}])
    office.settle()
    assert (mail.take(), events(finance), events(legal)) == ([("outsider", ASKED)], ["call.waiting"], ["call.waiting"])
    save_user(User.objects.get(username="admin"), User.objects.get(username="outsider").groups.all(), None)
    office.settle()
    assert mail.take() == [("admin", ASKED)]


def test_those_who_can_still_decide_are_reminded_once_and_the_requester_hears_of_expiry(office, mail, monkeypatch):
    office.declare(rules=[LARGE])
    office.finance.approve(office.propose(refund)[1])
    office.settle()
    office.propose(echo)
    mail.take()
    start = timezone.now()

    def mail_after(**time):
        monkeypatch.setattr(timezone, "now", lambda: start + timedelta(**time))
        office.sweep()
        return mail.take()

    assert mail_after(hours=22) == []
    assert mail_after(hours=23) == [("finance-2", "Expires soon: Refund order"), ("support", "Expires soon: Echo")]
    notices.look_again()
    assert mail_after(hours=23, minutes=30) == []
    assert mail_after(hours=24) == [("support", "Expired: Refund order")]


def test_an_unknown_outcome_goes_to_those_who_settle_it_and_to_its_requester(office, mail):
    _, call = office.propose(refund)
    mail.take()
    office.ledger.drop_next()
    office.finance.approve(call)
    office.settle()
    assert mail.take() == [(name, "Outcome unknown: Refund order") for name in ("finance-1", "finance-2", "support")]
    office.finance.post(f"calls/{call['id']}/settle", ran=True)
    office.settle()
    assert mail.take() == [("support", "Settled: Refund order")]


def test_a_late_notice_is_dropped_if_the_call_is_decided_or_its_reader_has_left_the_group(office, smtp):
    office.finance.deny(office.propose(refund_of(1))[1])
    office.settle()
    office.propose(refund_of(2))
    office.declare(users=[{"username": "finance-2", "groups": []}])
    office.settle()
    smtp.up()
    skip_the_back_off(office)
    assert smtp.take() == [("finance-1", ASKED), ("support", "Denied: Refund order")]
    assert Notice.objects.filter(state="dropped").count() == 3


def test_an_owner_hears_once_of_a_held_tool_and_again_after_accepting_it(office, mail, receiver):
    office.declare(channels=[webhook(hook := receiver().up())])
    servers = [Server.objects.get(), office.own_server("outsider", "mine")]

    def mail_after(change):
        change(office.ledger)
        for server in servers:
            office.run(refresh_tools(server))
        office.settle()
        return mail.take()

    assert mail_after(lambda ledger: None) == []
    assert mail_after(described_anew) == [("admin", "A tool is held on store"), ("outsider", "A tool is held on mine")]
    assert [post.json["data"]["server"] for post in hook.posts] == ["store"]
    assert mail_after(with_another_argument) == []
    pk, offers = held(office)
    office.admin.post(f"servers/{pk}/accept", tools=offers)
    assert mail_after(described_anew) == [("admin", "A tool is held on store")]


def test_a_change_that_comes_back_after_another_was_accepted_is_told_again(office, mail):
    office.propose(lookup)
    for number, change in enumerate([described_anew, with_another_argument] * 2, 1):
        change(office.ledger)
        office.propose(lookup)
        assert Notice.objects.filter(event="tool.held", user__username="admin", way="email").count() == number
        pk, offers = held(office)
        office.admin.post(f"servers/{pk}/accept", tools=offers)
