"""Only votes that counted are shown as approvals, and a vote that has lapsed stays lapsed."""

import random

import pytest
from django.contrib.auth.models import Group

from chatapp.accounts.models import User
from chatapp.calls.models import Call, Decision
from chatapp.calls.notices import wording
from tests.fakes.provider import Tool
from tests.people import LARGE, REFUND, REFUNDS, refund, refund_of, states


def user(name):
    return User.objects.get(username=name)


def leave_and_rejoin(name):
    finance = Group.objects.get(name="Finance")
    user(name).groups.remove(finance)
    user(name).groups.add(finance)


def shut_out_and_back(name):
    for active in (False, True):
        User.objects.filter(username=name).update(is_active=active)


def decisions(team, call):
    reply = team.admin.request("GET", f"calls/{call['id']}/receipt", None)
    assert reply.status_code == 200, reply.content
    votes = reply.json()["receipt"]["decisions"]
    return [(vote["by"]["name"], vote["counted"], vote["not_counted_because"]) for vote in votes]


def approved_by(team):
    """The API lists the rows that an export holds."""
    return team.admin.get("activity")["items"][0]["approved_by"]


@pytest.mark.parametrize(("lapse", "why"), [(leave_and_rejoin, "left_group"), (shut_out_and_back, "shut_out")])
def test_a_vote_does_not_come_back_with_its_voter(make_team, mode, lapse, why):
    team = make_team(mode, rules=[LARGE])
    chat, call = team.propose(refund)
    team.finance.approve(call)
    lapse("finance-1")  # too quickly for any review to see them gone
    team.finance_2.approve(call)
    assert (states(team.support.wait(chat)), team.ledger.calls) == (["pending"], [])
    assert (decisions(team, call), approved_by(team)) == (
        [("finance-1", False, why), ("finance-2", True, None)],
        "finance-2",
    )
    page = team.browser("support").get(f"/chats/{chat['id']}/").text
    assert ("1 of 2 approvals" in page, "The approval of finance-1 does not count" in page) == (True, True)

    assert team.person("finance-1").approve(call).status_code == 200
    assert (states(team.support.wait(chat)), team.ledger.count("refund_order")) == (["succeeded"], 1)
    assert [counted for _, counted, _ in decisions(team, call)] == [False, True, True]


def test_a_requester_who_was_shut_out_loses_their_waiting_calls_and_grants(make_team):
    team = make_team(rules=[REFUNDS])
    _, echoed = team.propose(Tool("store", "echo", {"text": "one"}))
    team.support.approve(echoed, grant="always")
    team.settle()
    chat, call = team.propose(refund)
    shut_out_and_back("support")
    team.support = team.person("support")
    assert team.finance.approve(call).status_code == 409
    assert states(team.support.wait(chat)) == ["cancelled"]
    _, again = team.propose(Tool("store", "echo", {"text": "two"}))
    assert (again["state"], team.ledger.calls) == ("pending", [("echo", {"text": "one"})])


def test_a_requesters_edit_is_no_approval_where_they_may_not_approve(make_team):
    team = make_team(rules=[{**LARGE, "approvals": 1}])
    chat, call = team.propose(refund_of(100))
    edited = team.support.approve(call, arguments=REFUND).json()
    assert "pill ran" not in team.browser("support").get(f"/chats/{chat['id']}/").text
    team.finance.approve(call, revision=edited["revision"])
    assert (states(team.support.wait(chat)), team.ledger.calls) == (["succeeded"], [("refund_order", REFUND)])
    assert decisions(team, call) == [("support", False, "own_call"), ("finance-1", True, None)]
    assert approved_by(team) == "finance-1"
    assert "Approved by finance-1." in team.browser("support").get(f"/chats/{chat['id']}/").text
    for path in (f"/calls/{call['id']}/", f"/activity/{call['id']}/"):
        assert "the requester may not approve their own call" in team.browser("finance-1").get(path).text


def test_what_counted_when_a_call_was_sent_stays_so(direct):
    chat, call = direct.propose(refund)
    direct.finance.approve(call)
    direct.support.wait(chat)
    user("finance-1").delete()
    direct.sweep()
    assert (decisions(direct, call), approved_by(direct)) == ([("finance-1", True, None)], "finance-1")


def test_an_earlier_revisions_approval_is_marked(make_team):
    team = make_team(rules=[LARGE])
    _, call = team.propose(refund)
    team.finance.approve(call)
    team.finance_2.approve(call, arguments={**REFUND, "amount": 600})
    assert decisions(team, call) == [("finance-1", False, "earlier_revision"), ("finance-2", True, None)]


@pytest.mark.parametrize("is_sent", [False, True])
def test_a_mark_that_is_altered_in_the_database_costs_the_receipt(make_team, is_sent):
    team = make_team(rules=[{**LARGE, "approvals": 1}])
    _, call = team.propose(refund_of(100))
    team.support.approve(call, arguments=REFUND)
    if is_sent:
        team.finance.approve(call, revision=2)
    team.settle()
    Decision.objects.update(discount="")
    assert team.admin.request("GET", f"calls/{call['id']}/receipt", None).status_code == 409


def test_two_rules_for_one_group_do_not_add_up(make_team):
    team = make_team(rules=[REFUNDS, LARGE])
    chat, call = team.propose(refund)
    for given, voter in enumerate([team.finance, team.finance_2]):
        assert f"{given} of 2 approvals" in team.browser("support").get(f"/chats/{chat['id']}/").text
        notice = wording.waiting(Call.objects.get(), "call.waiting").text
        assert f"Approvals needed: {2 - given} from Finance. " in notice
        voter.approve(call)
    assert (states(team.support.wait(chat)), team.ledger.count("refund_order")) == (["succeeded"], 1)


def test_different_groups_are_counted_apart(make_team):
    team = make_team(rules=[LARGE])
    user("finance-1").groups.add(Group.objects.create(name="Legal"))
    team.declare(rules=[LARGE, {**REFUNDS, "reviewers": "Legal"}])
    chat, call = team.propose(refund)
    team.finance.approve(call)
    page = team.browser("support").get(f"/chats/{chat['id']}/").text
    assert ("1 of 2 from Finance" in page, "1 of 1 from Legal" in page) == (True, True)


def test_a_denial_that_loses_the_race_says_so(direct):
    chat, call = direct.propose(refund)
    direct.finance.approve(call)
    reply = direct.finance_2.deny(call)
    assert (reply.status_code, "Your denial came too late" in reply.json()["detail"]) == (409, True)
    assert (states(direct.support.wait(chat)), direct.ledger.count("refund_order")) == (["succeeded"], 1)


@pytest.mark.parametrize("seed", range(3))
def test_a_call_runs_only_on_two_votes_that_never_lapsed(make_team, seed):
    team, dice = make_team(rules=[LARGE]), random.Random(seed)
    chat, call = team.propose(refund)
    standing = set()
    while len(standing) < 2:
        assert team.ledger.calls == []
        name = dice.choice(["finance-1", "finance-2"])
        if lapse := dice.choice([None, None, leave_and_rejoin, shut_out_and_back]):
            lapse(name)
            standing.discard(name)
        else:
            assert team.person(name).approve(call).status_code == (409 if name in standing else 200)
            standing.add(name)
        team.settle()
    assert (states(team.support.wait(chat)), team.ledger.count("refund_order")) == (["succeeded"], 1)
    assert sorted(name for name, counted, _ in decisions(team, call) if counted) == ["finance-1", "finance-2"]
