import json

import pytest

from tests.fakes.provider import Use
from tests.people import LARGE, REFUND, SMALL, refund, refund_of, states

HUNDRED = {**REFUND, "amount": 100}


def test_an_edit_voids_earlier_votes_counts_as_one_and_still_meets_the_rule_of_the_original(make_team):
    team = make_team(rules=[SMALL, LARGE])
    chat, call = team.propose(refund)
    team.finance.approve(call)
    edited = team.finance_2.approve(call, arguments=HUNDRED).json()
    assert (edited["state"], edited["revision"], edited["arguments"]) == ("pending", 2, HUNDRED)
    assert edited["proposed_arguments"] == REFUND
    assert [team.finance.approve(call, **seen).status_code for seen in ({}, {"revision": 1})] == [409, 409]
    assert team.finance_2.approve(call, revision=2).status_code == 409
    team.finance.approve(call, revision=2)
    assert (states(team.support.wait(chat)), team.ledger.calls) == (["succeeded"], [("refund_order", HUNDRED)])
    assert "A person changed this call's arguments" in team.told()
    assert "Refunded 100.00" in team.told()


def test_raising_an_amount_brings_in_the_rule_for_the_new_one(make_team):
    team = make_team(rules=[LARGE])
    chat, call = team.propose(refund_of(40))
    assert team.support.approve(call, arguments=REFUND).json()["state"] == "pending"
    assert (len(team.finance.queue()), team.support.queue(), team.ledger.calls) == (1, [], [])
    for reviewer in (team.finance, team.finance_2):
        reviewer.approve(call, revision=2)
    assert (states(team.support.wait(chat)), team.ledger.calls) == (["succeeded"], [("refund_order", REFUND)])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({**REFUND, "amount": "100"}, "do not fit the tool at “amount”"),
        ({"a": json.loads("[" * 600 + "]" * 600)}, "nested more than 32 levels"),
        ({"amount": 100}, "'order_id' is a required property"),
        ({**REFUND, "amount": 20000}, "Blocked by the rule “Ceiling”"),
        ({**REFUND, "reason": "store-token-4f9a1c"}, "credentials"),
        ({**REFUND, "reason": "\ud800"}, "half of a Unicode pair"),
    ],
)
def test_a_bad_edit_is_refused_and_loses_no_vote(make_team, arguments, cause):
    team = make_team(rules=[LARGE, {"name": "Ceiling", "when": "args.amount > 9000", "effect": "deny"}])
    chat, call = team.propose(refund)
    team.finance.approve(call)
    reply = team.finance_2.approve(call, arguments=arguments)
    assert (reply.status_code, cause in reply.json()["detail"]) == (422, True)
    team.finance_2.approve(call)
    assert (states(team.support.wait(chat)), team.ledger.calls) == (["succeeded"], [("refund_order", REFUND)])


def test_the_same_arguments_are_no_edit(team):
    _, call = team.propose(refund)
    assert team.finance.approve(call, arguments={"amount": 640.0, "order_id": 1042}).json()["revision"] == 1


def test_someone_who_has_voted_can_still_correct_the_arguments(make_team):
    team = make_team(rules=[LARGE])
    _, call = team.propose(refund)
    team.finance.approve(call)
    assert team.finance.approve(call, arguments=HUNDRED).json()["revision"] == 2


def test_only_someone_who_may_decide_can_edit_and_only_with_an_approval(direct):
    _, call = direct.propose(refund)
    assert direct.support.approve(call, arguments=HUNDRED).status_code == 403
    assert direct.finance.deny(call, arguments=HUNDRED).status_code == 422
    assert direct.finance.queue()[0]["arguments"] == REFUND


def test_a_hosted_call_cannot_be_edited(hosted):
    _, call = hosted.propose(refund)
    reply = hosted.finance.approve(call, arguments=HUNDRED)
    assert (reply.status_code, "Deny it" in reply.json()["detail"], hosted.ledger.calls) == (422, True, [])


def test_an_edit_cannot_bring_back_a_call_that_was_denied_in_the_turn(direct):
    _, denied = direct.propose(refund, Use(refund_of(100)))
    direct.finance.deny(denied)
    direct.settle()
    reply = direct.finance_2.approve(direct.finance_2.queue()[0], arguments=REFUND)
    assert (reply.status_code, "already denied" in reply.json()["detail"]) == (422, True)
