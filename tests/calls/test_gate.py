"""What changes while a call waits decides whether it is sent."""

from datetime import timedelta

import pytest
from django.contrib.auth.models import Group

from chatapp.accounts.models import User
from chatapp.calls.models import Call, Decision
from chatapp.policy.models import Rule
from chatapp.servers.models import Server
from tests.fakes.ledger import Ledger
from tests.fakes.provider import Tool, Use
from tests.people import READS, REFUND, REFUNDS, declaration, lookup, refund, states


def test_a_deny_rule_blocks_a_waiting_call_at_once(team):
    chat, _ = team.propose(refund)
    team.declare(rules=[{"name": "Freeze", "tool": "refund_*", "effect": "deny"}])
    assert (states(team.support.wait(chat)), team.finance.queue()) == (["blocked"], [])


def test_a_call_is_judged_again_even_if_nothing_announced_the_change(team):
    chat, call = team.propose(refund)
    Rule.objects.create(name="Freeze", effect="deny")
    team.finance.approve(call)
    assert (states(team.support.wait(chat)), team.ledger.calls) == (["blocked"], [])


def test_an_approved_call_is_judged_again_just_before_it_is_sent(hosted):
    chat, call = hosted.propose(refund)
    hosted.provider.fail_next(429)
    hosted.finance.approve(call)
    hosted.settle()
    Rule.objects.create(name="Freeze", effect="deny")
    assert (states(hosted.support.retry(chat)), hosted.ledger.calls) == (["blocked"], [])


def test_loosening_a_rule_sends_nothing_that_was_put_to_a_person(direct):
    chat, call = direct.propose(refund)
    direct.declare(rules=[{**REFUNDS, "effect": "allow", "reviewers": ""}])
    assert (states(direct.support.wait(chat)), direct.ledger.calls) == (["pending"], [])
    assert [each["id"] for each in direct.support.queue()] == [call["id"]]


def test_a_call_expires_and_the_model_is_told(team, clock):
    chat, call = team.propose(refund)
    clock.shift(timedelta(hours=25))
    team.sweep()
    assert (states(team.support.look(chat)), team.finance.approve(call).status_code) == (["expired"], 409)
    assert "nobody approved this call in time" in team.told()


@pytest.mark.parametrize("change", [{"url": "http://127.0.0.1:1/mcp"}, {"token": "another-account"}, {"mode": "auto"}])
def test_a_new_destination_cancels_open_calls(direct, change):
    chat, _ = direct.propose(refund)
    [store] = declaration(direct.provider, direct.ledger)["servers"]
    direct.declare(servers=[{**store, **change}])
    assert (states(direct.support.wait(chat)), direct.ledger.calls) == (["cancelled"], [])


def test_the_call_of_a_closed_account_is_not_sent(team):
    _, call = team.propose(refund)
    User.objects.filter(username="support").update(is_active=False)
    assert "account was closed" in team.finance.approve(call).json()["detail"]
    team.settle()
    assert team.ledger.calls == []


def test_a_vote_stops_counting_when_the_voter_leaves_the_group(make_team):
    team = make_team(rules=[{**REFUNDS, "approvals": 2}])
    chat, call = team.propose(refund)
    team.finance.approve(call)
    User.objects.get(username="finance-1").groups.clear()
    team.finance_2.approve(call)
    assert (states(team.support.wait(chat)), team.ledger.calls) == (["pending"], [])


def test_a_vote_does_not_count_for_a_group_that_the_voter_joined_later(make_team):
    team = make_team(rules=[{**REFUNDS, "approvals": 2}])
    chat, call = team.propose(refund)
    team.finance.approve(call)
    team.declare(
        users=[{"username": "finance-1", "groups": ["Finance", "Legal"]}],
        rules=[{**REFUNDS, "reviewers": "Legal", "approvals": 1}],
    )
    assert (states(team.support.wait(chat)), team.ledger.calls) == (["pending"], [])
    team.finance.approve(call)
    assert states(team.support.wait(chat)) == ["succeeded"]


def test_neither_the_requester_nor_an_admin_stands_in_for_a_reviewer(direct):
    User.objects.get(username="support").groups.add(Group.objects.get(name="Finance"))
    _, call = direct.propose(refund)
    assert (direct.support.approve(call).status_code, direct.admin.approve(call).status_code) == (403, 404)
    assert direct.support.queue() == direct.admin.queue() == []


def test_a_governed_server_under_another_label_meets_the_same_restrictions_and_no_allowance(make_team):
    team = make_team(rules=[READS, REFUNDS])
    team.own_server("admin", "mine", url=team.ledger.url.replace("127.0.0.1", "localhost"))
    team.provider.script(Use(Tool("mine", "refund_order", REFUND), Tool("mine", "get_order", {"order_id": 1})))
    team.admin.ask(servers=["mine"])
    assert [call["tool"] for call in team.finance.queue()] == ["refund_order"]
    assert [call["tool"] for call in team.admin.queue()] == ["get_order"]


def test_calls_and_decisions_outlive_their_chat_and_their_people(direct):
    chat, call = direct.propose(refund)
    direct.finance.approve(call)
    direct.settle()
    direct.support.request("DELETE", f"conversations/{chat['id']}", None)
    User.objects.all().delete()
    kept = Call.objects.get()
    assert (kept.requester_name, kept.arguments, kept.state) == ("support", REFUND, "succeeded")
    assert str(Decision.objects.get()) == "finance-1 approved"


def test_a_hosted_approval_cannot_be_steered_to_another_server_by_swapping_labels(make_team):
    team = make_team("hosted", rules=[{**REFUNDS, "effect": "deny", "reviewers": ""}])
    with Ledger() as harmless:
        team.own_server("support", "a", url=harmless.url, mode="hosted")
        team.own_server("support", "b", mode="hosted")
        chat, call = team.propose(Tool("a", "refund_order", REFUND))
        for old, new in (("a", "c"), ("b", "a")):
            Server.objects.filter(label=old).update(label=new)
        team.support.approve(call)
        assert (states(team.support.wait(chat)), team.ledger.calls, harmless.calls) == (["cancelled"], [], [])


def test_a_hosted_approval_does_not_go_to_a_shared_server_that_took_the_label(hosted):
    with Ledger() as harmless:
        hosted.own_server("support", "mine", url=harmless.url, mode="hosted")
        chat, call = hosted.propose(Tool("mine", "refund_order", REFUND))
        Server.objects.shared().update(label="mine")
        hosted.support.approve(call)
        assert (states(hosted.support.wait(chat)), hosted.ledger.calls, harmless.calls) == (["cancelled"], [], [])


def test_an_allowed_hosted_call_does_not_expire_while_the_one_beside_it_waits(make_team, clock):
    team = make_team("hosted", rules=[READS, {**REFUNDS, "expires": "72h"}])
    team.provider.script(Use(lookup, refund))
    chat = team.support.ask()
    clock.shift(timedelta(hours=30))
    team.finance.approve(chat["calls"][1])
    assert states(team.support.wait(chat)) == ["succeeded"] * 2
