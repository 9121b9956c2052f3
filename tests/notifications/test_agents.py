"""Nobody is looking at an agent's call, so its requester is told of all that asks them."""

import pytest

from chatapp.calls import notices
from chatapp.notifications.models import Notice, NoticeEvent
from tests.calls.test_owners import OWNERS, with_service
from tests.engine.test_questions import ALLOWED, asked, reply
from tests.fakes.asking import AskingLedger
from tests.fakes.oauth import GuardedLedger
from tests.gateway.agents import call_as, new_agent
from tests.notifications.setting import ADDRESSES, skip_the_back_off, webhook
from tests.people import REFUND, refund
from tests.servers.test_sign_in import declare, sign_in


@pytest.fixture
def ledger(request, settings):
    is_guarded = getattr(request, "param", "") == "guarded"
    if is_guarded:
        settings.PUBLIC_URL = "http://127.0.0.1:8000"  # only named
    with GuardedLedger() if is_guarded else AskingLedger() as server:
        yield server


@pytest.fixture
def owned(office):
    names = ["nightly", *(owner["username"] for owner in OWNERS)]
    with_service(office).declare(users=[{"username": name, "email": f"{name}@example.com"} for name in names])
    return office


def test_the_requester_hears_once_of_their_own_card_and_of_which_agent(office, mail):
    call = call_as(office, new_agent(), "echo", text="Hello")
    notices.look_again()
    office.sweep()
    text = mail.mails[0].get_content()
    assert "support, through the agent “Claude Code”, asked for echo" in text and call.get_absolute_url() in text
    assert mail.take() == [("support", "Needs approval: Echo")]


def test_a_webhook_has_the_origin_and_the_agent(office, receiver):
    hook = receiver().up()
    office.declare(channels=[webhook(hook)])
    office.propose(refund)
    call_as(office, new_agent(), "refund_order", **REFUND)
    told = [(post.json["data"]["origin"], post.json["data"]["agent"]) for post in hook.posts]
    assert told == [("chat", None), ("agent", "Claude Code")]


def test_owners_hear_in_place_of_a_service_account_and_so_does_a_newcomer(owned, mail):
    call_as(owned, owned.agent, "echo", text="Hello")
    assert "Approvals needed: 1 from Platform." in mail.mails[0].get_content()
    assert mail.take() == [("owner-1", "Needs approval: Echo"), ("owner-2", "Needs approval: Echo")]
    owned.declare(users=[{"username": "outsider", "groups": ["Platform"]}])
    owned.sweep()
    assert mail.take() == [("outsider", "Needs approval: Echo")]


def test_owners_hear_how_a_reviewed_call_ended(owned, mail):
    call = call_as(owned, owned.agent, "refund_order", **REFUND)
    assert [name for name, _ in mail.take()] == ["finance-1", "finance-2"]
    owned.finance.deny({"id": call.pk})
    owned.settle()
    assert mail.take() == [("owner-1", "Denied: Refund order"), ("owner-2", "Denied: Refund order")]


def test_a_servers_question_is_told_for_an_agent_and_not_for_a_chat(owned, mail):
    owned.declare(rules=[ALLOWED])
    asked(owned)
    call_as(owned, owned.agent, "ship")
    notices.look_again()
    owned.sweep()
    assert "Where should it go?" not in mail.mails[0].get_content()
    assert mail.take() == [("owner-1", "Needs your answer: Ship"), ("owner-2", "Needs your answer: Ship")]
    assert not NoticeEvent.objects.filter(about="call", closed_at=None).exists()


def test_a_question_that_was_answered_meanwhile_is_not_told(office, smtp):
    office.declare(rules=[ALLOWED])
    call = {"id": call_as(office, new_agent(), "ship").pk}
    reply(office.support, call, office.support.get(f"calls/{call['id']}/question"), street="1 Dock Road")
    office.settle()
    mail = smtp.up()
    skip_the_back_off(office)
    assert (mail.take(), Notice.objects.get().state) == ([], "dropped")


@pytest.mark.parametrize("ledger", ["guarded"], indirect=True)
def test_a_needed_sign_in_is_told_and_stands_in_the_queue(make_team, ledger, mail):
    team = make_team(rules=[ALLOWED])
    team.declare(users=ADDRESSES)
    declare(team, per_user=True)
    sign_in(team, "support", "requester")
    ledger.revoke()
    call = call_as(team, new_agent(), "refund_order", **REFUND)
    assert mail.take() == [("support", "Needs your sign-in: Refund order")]
    page = team.browser("support").get("/approvals/")
    assert (page.context["waiting_count"], page.context["call_id"]) == (1, call.pk)
    assert "Needs your sign-in" in page.text
    sign_in(team, "support", "requester")
    team.settle()
    assert (ledger.count("refund_order"), team.browser("support").get("/approvals/").context["waiting_count"]) == (1, 0)
