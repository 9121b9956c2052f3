"""Stages ask in order, nobody counts twice, and escalation only adds people."""

import json
from contextlib import closing
from datetime import timedelta
from unittest.mock import patch
from uuid import uuid4

import pytest
from django.http import QueryDict

from chatapp import live
from chatapp.calls.models import Call, Decision, Requirement
from chatapp.calls.notices.calls import maybe_untold
from chatapp.notifications.models import Notice, Preference
from chatapp.policy.models import Rule
from chatapp.policy.warnings.advice import advice
from chatapp.web.live.page import LivePage
from tests.calls.stages import MANAGER, PEOPLE, TWO_FROM_FINANCE, staged, user
from tests.fakes.receivers import HttpReceiver
from tests.notifications.setting import events, webhook
from tests.people import REFUND, REFUNDS, refund, states

EVERYONE = ("support", "support-lead", "other-lead", "finance-1", "finance-2", "admin")


@pytest.fixture
def company(make_team):
    def make(*rules, mode="direct", users=()):
        team = make_team(mode, rules=[])
        team.declare(users=PEOPLE, rules=list(rules or [staged()]))
        team.declare(users=list(users))
        Preference.objects.bulk_create(Preference(user=user(name), browser=True) for name in EVERYONE)
        team.lead, team.other_lead = team.person("support-lead"), team.person("other-lead")
        team.settle()
        return team

    return make


def asked(team):
    return [name for name in EVERYONE if user(name).is_decider and team.person(name).queue()]


def told(team, event="call.waiting"):
    """Since this was last asked."""
    team.settle()
    notices = Notice.objects.filter(event=event)
    names = sorted(notices.values_list("user__username", flat=True))
    notices.delete()
    return names


def receipt(team, call):
    reply = team.admin.request("GET", f"calls/{call['id']}/receipt", None)
    assert reply.status_code == 200, reply.content
    return reply.json()["receipt"]


def approve(team, call, *names, **body):
    for name in names:
        reply = team.person(name).approve(call, **body)
        assert reply.status_code == 200, (name, reply.content)
    team.settle()


def is_alerted(team, name):
    return "Nobody can decide 1 waiting call." in team.browser(name).get("/approvals/").text


def note(team, call):
    return team.support.get(f"calls/{call['id']}")["note"]


def test_a_stage_sees_and_hears_of_a_call_only_once_the_one_before_is_met(company, mode):
    team = company(mode=mode)
    chat, call = team.propose(refund)
    assert (asked(team), told(team)) == (["support-lead"], ["support-lead"])
    for path in (f"calls/{call['id']}", f"calls/{call['id']}/receipt"):
        assert team.finance.request("GET", path, None).status_code == 404
    assert (team.finance.approve(call).status_code, team.finance.get("activity")["items"]) == (404, [])
    assert team.other_lead.approve(call).status_code == 404

    approve(team, call, "support-lead")
    assert asked(team) == told(team) == ["finance-1", "finance-2"]
    approve(team, call, "finance-1")
    assert team.ledger.calls == []
    approve(team, call, "finance-2")
    assert (states(team.support.wait(chat)), team.ledger.count("refund_order")) == (["succeeded"], 1)
    path = [each["stage"] for each in receipt(team, call)["required"]]
    assert [(each["number"], each["manager"], each["approved_by"], each["escalated_at"]) for each in path] == [
        (1, "support-lead", ["support-lead"], None),
        (2, None, ["finance-1", "finance-2"], None),
    ]
    assert "Approved by finance-1, finance-2." in team.browser("admin").get(f"/activity/{call['id']}/").text


def test_the_requester_finds_a_call_by_the_manager_that_its_row_names(company):
    team = company()
    _, call = team.propose(refund)
    found = [call["id"] in team.browser("support").get(f"/activity/?q={q}").text for q in ("lead", "nobody")]
    assert found == [True, False]


def test_a_denial_at_the_first_stage_is_told_to_the_requester_and_hidden_from_the_second(company):
    team = company()
    _, call = team.propose(refund)
    assert team.lead.deny(call).json()["state"] == "denied"
    assert (told(team, "call.finished"), team.finance.get("activity")["items"]) == (["support"], [])


def test_one_person_in_both_stages_counts_once(company):
    rule = staged(MANAGER, {"reviewers": "Finance"})
    team = company(rule, users=[{"username": "support-lead", "groups": ["Finance"]}])
    _, call = team.propose(refund)
    approve(team, call, "support-lead")
    assert (team.lead.approve(call).status_code, team.ledger.calls) == (409, [])
    assert asked(team) == ["finance-1", "finance-2"]
    approve(team, call, "finance-1")
    assert team.ledger.count("refund_order") == 1


@pytest.mark.parametrize(("self_approval", "status"), [(False, 403), (True, 200)])
def test_the_requester_counts_only_with_self_approval(company, self_approval, status):
    rule = staged(MANAGER, {"reviewers": "Finance"}, self_approval=self_approval)
    team = company(rule, users=[{"username": "support", "groups": ["Finance"]}])
    _, call = team.propose(refund)
    assert team.support.approve(call).status_code == 403
    approve(team, call, "support-lead")
    assert team.support.approve(call).status_code == status


def test_a_met_stage_takes_no_more_approvals_and_can_still_deny(company):
    team = company(staged({"reviewers": "Finance"}, {"manager": True}))
    _, call = team.propose(refund)
    approve(team, call, "finance-1")
    assert (team.finance_2.approve(call).status_code, asked(team)) == (409, ["support-lead"])
    assert team.finance_2.deny(call).json()["state"] == "denied"


def test_an_edit_starts_again_from_the_first_stage_and_so_does_its_clock(company, clock):
    team = company()
    _, call = team.propose(refund)
    clock.shift(timedelta(hours=5))
    team.sweep()
    approve(team, call, "other-lead")
    told(team)
    assert "Save and send back" in team.browser("finance-1").get(f"/calls/{call['id']}/edit/").text
    approve(team, call, "finance-1", arguments={**REFUND, "amount": 600})
    team.sweep()
    assert (asked(team), told(team)) == (["support-lead"], ["support-lead"])
    approve(team, call, "support-lead", "finance-2", revision=2)
    assert (asked(team), team.ledger.calls) == (["finance-1"], [])
    approve(team, call, "finance-1", revision=2)
    assert team.ledger.calls == [("refund_order", {**REFUND, "amount": 600})]
    reasons = [vote["not_counted_because"] for vote in receipt(team, call)["decisions"]]
    assert reasons == ["earlier_revision", "too_early", None, None, None]


def test_whoever_sends_a_call_back_can_follow_it_while_they_are_in_their_group(company):
    team = company()
    _, call = team.propose(refund)
    approve(team, call, "support-lead")
    approve(team, call, "finance-1", arguments={**REFUND, "amount": 600})
    editor, url = team.browser("finance-1"), f"/calls/{call['id']}/"
    assert "Waiting for support-lead" in editor.get(url).text
    assert call["id"] in editor.get("/approvals/?tab=decided").text
    assert team.browser("finance-2").get(url).status_code == 404
    assert team.finance.approve(call, revision=2).status_code in (403, 409)

    page = LivePage(editor.session.session_key, QueryDict(f"tab=&call={call['id']}"))
    followed, published = page.admit(), []
    with patch.object(live, "publish", lambda topic, kind, **_: published.append(topic)):
        team.lead.deny(call, revision=2)
    assert (set(followed) & set(published) != set(), "Denied" in editor.get(url).text) == (True, True)
    user("finance-1").groups.clear()
    assert editor.get(url).status_code == 404


def test_sending_a_call_back_is_not_shown_as_an_approval(company):
    team = company()
    _, call = team.propose(refund)
    approve(team, call, "support-lead")
    approve(team, call, "finance-1", arguments={**REFUND, "amount": 600})
    for then in (lambda: None, lambda: team.lead.approve(call, revision=2)):
        then()
        card = team.browser("finance-1").get(f"/calls/{call['id']}/").text
        record = team.browser("admin").get(f"/activity/{call['id']}/").text
        assert all("finance-1 edited the call" in page and "and approved" not in page for page in (card, record))
        assert "The approval of finance-1" not in card
        assert record.count("The edit did not count as an approval") == 1


def test_the_page_says_why_someone_cannot_decide_and_who_edited(company):
    team = company()
    _, call = team.propose(refund)
    url, yours = f"/calls/{call['id']}/", "This call is yours, so others have to approve it."
    assert (yours in team.browser("support").get(url).text, yours in team.browser("support-lead").get(url).text) == (
        True,
        False,
    )
    early, unknown = (team.browser("finance-1").get(each) for each in (url, f"/calls/{uuid4()}/"))
    assert [(each.status_code, "A later stage sees it" in each.text) for each in (early, unknown)] == [(404, True)] * 2

    approve(team, call, "support-lead", arguments={**REFUND, "amount": 600})
    assert "Edited by support-lead." in team.browser("admin").get("/activity/").text


def test_escalation_adds_people_and_tells_them(company, clock):
    team = company()
    _, call = team.propose(refund)
    told(team)
    clock.shift(timedelta(hours=3, minutes=59))
    team.sweep()
    assert asked(team) == ["support-lead"]
    clock.shift(timedelta(minutes=2))
    team.sweep()
    assert (asked(team), told(team)) == (["support-lead", "other-lead"], ["other-lead"])
    assert not Requirement.objects.exclude(escalates_at=None).exists()
    approve(team, call, "other-lead", "finance-1", "finance-2")
    signed = receipt(team, call)
    assert signed["required"][0]["stage"]["escalated_at"] and team.ledger.count("refund_order") == 1
    assert [row["action"] for row in signed["chain"]].count("call.escalated") == 1


def test_a_later_stage_waits_from_when_it_was_reached(company, clock):
    team = company(staged({"reviewers": "Finance"}, MANAGER))
    _, call = team.propose(refund)
    clock.shift(timedelta(hours=5))
    approve(team, call, "finance-1")
    team.sweep()
    assert asked(team) == ["support-lead"]


def test_time_never_approves_even_by_a_vote_for_another_rule(company, clock):
    team = company(staged(MANAGER), {**REFUNDS, "reviewers": "Leads"})
    _, call = team.propose(refund)
    approve(team, call, "other-lead")
    clock.shift(timedelta(hours=5))
    team.sweep()
    assert (asked(team), team.ledger.calls) == (["support-lead", "other-lead"], [])
    approve(team, call, "other-lead")
    assert team.ledger.count("refund_order") == 1


def test_a_vote_for_another_rule_does_not_jump_the_queue_of_stages(company):
    team = company(staged(MANAGER, {"reviewers": "Finance"}), REFUNDS)
    _, call = team.propose(refund)
    approve(team, call, "finance-1", "support-lead")
    assert (asked(team), team.ledger.calls) == (["finance-1", "finance-2"], [])


NO_MANAGER = [
    ({"username": "support", "manager": ""}, "support has no manager"),
    ({"username": "support-lead", "active": False}, "the manager of support is shut out"),
    ({"username": "support-lead", "auditor": True}, "can no longer approve"),
]


@pytest.mark.parametrize("change", [change for change, _ in NO_MANAGER])
def test_without_a_manager_the_stage_escalates_at_once(company, change):
    team = company(users=[change])
    _, call = team.propose(refund)
    assert (asked(team), told(team, "call.stuck"), note(team, call)) == (["other-lead"], [], "")


@pytest.mark.parametrize(("change", "why"), NO_MANAGER)
def test_or_else_the_card_says_that_nobody_can_decide_and_the_admins_are_told_once(company, change, why):
    team = company(staged({"manager": True}, TWO_FROM_FINANCE))
    chat, call = team.propose(refund)
    team.declare(users=[change])
    assert (told(team, "call.stuck"), asked(team)) == (["admin"], [])
    page = team.browser("support").get(f"/chats/{chat['id']}/").text
    assert "Nobody can decide it" in page and why in page
    assert [is_alerted(team, name) for name in ("admin", "finance-1")] == [True, False]

    team.declare(users=[{"username": "outsider", "groups": ["Leads"]}])
    assert told(team, "call.stuck") == []
    team.declare(users=[{"username": "support", "manager": "other-lead"}])
    team.settle()
    assert (asked(team), note(team, call)) == (["other-lead"], "")
    assert not is_alerted(team, "admin")
    receipt(team, call)


def test_the_admins_alert_ends_with_the_call(company):
    team = company(staged({"manager": True}), users=[NO_MANAGER[0][0]])
    _, call = team.propose(refund)
    assert is_alerted(team, "admin")
    team.support.post(f"calls/{call['id']}/withdraw")
    assert not is_alerted(team, "admin")


def test_a_channel_hears_of_a_stage_when_it_is_reached(company):
    team = company()
    with closing(HttpReceiver()) as everything, closing(HttpReceiver()) as finance:
        team.declare(channels=[webhook(everything.up()), webhook(finance.up(), name="Finance", reviewers="Finance")])
        _, call = team.propose(refund)
        assert (events(everything), events(finance), maybe_untold()) == (["call.waiting"], [], set())
        approve(team, call, "support-lead")
        assert (events(everything), events(finance)) == (["call.waiting"] * 2, ["call.waiting"])


def test_the_card_promises_no_escalation_after_the_call_expires(company, clock):
    team = company(staged({"reviewers": "Finance"}, MANAGER))
    chat, call = team.propose(refund)
    clock.shift(timedelta(hours=21))
    approve(team, call, "finance-1")
    page = team.browser("support").get(f"/chats/{chat['id']}/").text
    assert ("Manager: support-lead" in page, "Escalates to" in page) == (True, False)


def test_the_editor_warns_if_an_earlier_stage_can_use_up_the_manager(company):
    team = company(staged({"reviewers": "Finance"}, {"manager": True}))
    assert advice(Rule.objects.get()) == []
    team.declare(users=[{"username": "support-lead", "groups": ["Finance"]}])
    assert "A manager who approves for Finance cannot count again" in advice(Rule.objects.get())[0]


def test_a_stage_whose_people_have_all_counted_already_is_stuck(company):
    team = company(staged(MANAGER, TWO_FROM_FINANCE), users=[{"username": "support", "manager": "finance-1"}])
    _, call = team.propose(refund)
    approve(team, call, "finance-1")
    assert ("Finance has too few people" in note(team, call), told(team, "call.stuck")) == (True, ["admin"])


def test_a_former_managers_approval_lapses_for_good_with_those_that_came_after_it(company):
    team = company()
    _, call = team.propose(refund)
    approve(team, call, "support-lead", "finance-1")
    for name in ("other-lead", "support-lead"):  # too quickly for any review to see it
        support = user("support")
        support.manager = user(name)
        support.save()
    assert team.finance_2.approve(call).status_code == 403
    assert (asked(team), team.ledger.calls) == (["support-lead"], [])
    assert list(Decision.objects.values_list("discount", flat=True)) == ["not_manager", "too_early"]


def test_a_change_to_the_rule_keeps_the_votes_and_the_escalation(company, clock):
    team = company()
    _, call = team.propose(refund)
    clock.shift(timedelta(hours=5))
    team.sweep()
    approve(team, call, "other-lead")
    team.declare(rules=[staged(message="Mind the budget.")])
    team.settle()
    assert asked(team) == ["finance-1", "finance-2"]


def test_a_manager_settles_the_call_that_they_approved(company):
    team = company(staged({"manager": True}))
    _, call = team.propose(refund)
    team.ledger.drop_next()
    approve(team, call, "support-lead")
    assert (Call.objects.get().state, asked(team)) == ("unknown", ["support-lead"])
    team.declare(users=[{"username": "support-lead", "active": False}])
    assert asked(team) == ["admin"]


def test_a_confirmation_after_time_away_is_for_the_last_stage(company, clock):
    team = company(staged({"reviewers": "Finance"}, {"manager": True}))
    _, call = team.propose(refund)
    approve(team, call, "finance-1")
    Call.objects.update(confirm_after=Decision.objects.get().created_at + timedelta(minutes=1))
    approve(team, call, "support-lead")
    assert (asked(team), team.ledger.calls) == (["support-lead"], [])
    clock.shift(timedelta(minutes=2))
    approve(team, call, "support-lead")
    assert team.ledger.count("refund_order") == 1


@pytest.mark.parametrize("change", [{"approvers": ["admin"]}, {"manager_name": "admin"}, {"reached_at": None}])
def test_no_receipt_is_signed_for_an_altered_path(company, change):
    team = company(staged({"manager": True}))
    _, call = team.propose(refund)
    approve(team, call, "support-lead")
    Requirement.objects.update(**change)
    reply = team.admin.request("GET", f"calls/{call['id']}/receipt", None)
    assert (reply.status_code, "rules" in json.dumps(reply.json())) == (409, True)
