"""What was approved is still true when it runs, in either mode."""

import random
from datetime import timedelta
from uuid import UUID

import pytest

from chatapp import jobs
from chatapp.calls import gate
from chatapp.calls.models import Call, Preview
from chatapp.calls.sending import direct
from chatapp.lib import locks
from tests.audit.conftest import receipt
from tests.backups.restarts import restore
from tests.fakes.provider import Gate, Tool, Use
from tests.gateway.agents import call_as, new_agent
from tests.people import LARGE, REFUND, REFUNDS, eventually, refund, refund_of, states
from tests.previews.conftest import ORDER, seen_by


def later(team, clock):
    clock.shift(timedelta(minutes=6))
    team.sweep()


def test_a_call_whose_preview_changed_is_not_sent_and_loses_its_votes(previewing, orders, mode):
    team = previewing(mode, [LARGE])
    chat, call = team.propose(refund)
    team.finance.approve(call)
    orders.fields["status"] = "refunded"
    team.finance_2.approve(call)
    assert (states(team.support.wait(chat)), orders.refunds) == (["pending"], 0)
    again = seen_by(team.finance, call)
    assert (again["revision"], "refunded" in again["preview"]["text"]) == (2, True)
    assert "preview has changed" in seen_by(team.support, call)["note"]
    assert "the preview has changed since" in team.browser("finance-1").get(f"/calls/{call['id']}/").text
    assert [len(person.queue()) for person in (team.finance, team.finance_2)] == [1, 1]
    assert [team.finance.approve(call, **seen).status_code for seen in ({}, {"revision": 1})] == [409, 409]

    assert team.finance.approve(call, revision=2).json()["state"] == "pending"
    team.finance_2.approve(call, revision=2)
    assert (states(team.support.wait(chat)), orders.refunds, len(orders.reads)) == (["succeeded"], 1, 3)
    proof = receipt(team.admin, call)
    assert [vote["counted"] for vote in proof["decisions"]] == [False, False, True, True]
    assert (proof["preview"]["hash"], bool(proof["preview"]["rechecked_at"])) == (Preview.objects.last().hash, True)


def test_a_change_that_a_mask_hides_is_a_change(previewing, orders):
    team = previewing(masked_fields=["iban"])
    chat, call = team.propose(refund)
    orders.fields["iban"] = "NL91ABNA0417164300"
    team.finance.approve(call)
    assert (states(team.support.wait(chat)), orders.refunds) == (["pending"], 0)
    first, second = Preview.objects.all()
    assert (first.text == second.text, first.hash == second.hash) == (True, False)


def test_a_recheck_that_fails_is_an_outage_and_keeps_the_votes(previewing, orders, mode, clock):
    team = previewing(mode)
    chat, call = team.propose(refund)
    orders.is_broken = True
    team.finance.approve(call)
    team.settle()
    later(team, clock)
    held = team.support.wait(chat)["calls"][0]
    assert (held["state"], held["revision"], bool(held["retry_at"]), orders.refunds) == ("approved", 1, True, 0)
    assert ("could not be checked again" in held["note"], "archive" in held["note"]) == (True, False)
    url = Call.objects.get().get_absolute_url()
    assert ["archive" in team.browser(name).get(url).text for name in ("finance-1", "support")] == [True, False]
    orders.is_broken = False
    later(team, clock)
    assert (states(team.support.wait(chat)), orders.refunds) == (["succeeded"], 1)
    assert [vote["counted"] for vote in receipt(team.finance, call)["decisions"]] == [True]


def test_a_change_during_an_outage_is_found(previewing, ledger, orders, mode, clock):
    team = previewing(mode)
    chat, call = team.propose(refund)
    with ledger.down():
        team.finance.approve(call)
        team.settle()
    orders.fields["status"] = "refunded"
    later(team, clock)
    assert (states(team.support.wait(chat)), orders.refunds) == (["pending"], 0)


def test_a_rule_that_now_denies_the_read_holds_the_call_up(previewing, orders):
    team = previewing()
    chat, call = team.propose(refund)
    team.declare(rules=[{"name": "Secret", "tool": "show_order", "effect": "deny"}])
    team.finance.approve(call)
    [held] = team.support.wait(chat)["calls"]
    assert (held["state"], "Secret" in held["note"], orders.reads, orders.refunds) == ("approved", False, [1042], 0)


def test_a_call_approved_on_the_tools_error_waits_again_if_the_read_now_works(previewing, orders, mode):
    team = previewing(mode)
    orders.is_broken = True
    chat, call = team.propose(refund)
    url = Call.objects.get().get_absolute_url()
    assert "the call waits again" in team.browser("finance-1").get(url).text
    orders.is_broken = False
    team.finance.approve(call)
    assert (states(team.support.wait(chat)), orders.refunds) == (["pending"], 0)
    again = seen_by(team.finance, call)
    assert (again["revision"], "paid" in again["preview"]["text"]) == (2, True)
    assert "The preview has changed" in team.browser("finance-1").get(url).text
    team.finance.approve(again, revision=2)
    assert (states(team.support.wait(chat)), orders.refunds) == (["succeeded"], 1)


def test_a_call_approved_on_the_tools_error_is_sent_if_the_read_still_gives_one(previewing, orders, mode):
    team = previewing(mode)
    orders.is_broken = True
    chat, call = team.propose(refund)
    team.finance.approve(call)
    assert (states(team.support.wait(chat)), orders.refunds) == (["succeeded"], 1)
    assert receipt(team.finance, call)["preview"]["rechecked_at"]


def test_a_call_approved_on_a_preview_that_was_not_run_is_not_rechecked(previewing, orders, mode):
    team = previewing(mode, previews={"refund_order": {**ORDER, "arguments": {"order_id": "args.order_id / 0"}}})
    chat, call = team.propose(refund)
    before = len(orders.reads)
    team.finance.approve(call)
    assert (states(team.support.wait(chat)), len(orders.reads)) == (["succeeded"], before)
    assert (receipt(team.finance, call)["preview"] | {"at": ""}) == {
        "state": "failed",
        "hash": None,
        "at": "",
        "rechecked_at": None,
    }


@pytest.mark.parametrize("now", [{"refund_order": {**ORDER, "recheck": False}}, {}])
def test_an_admin_can_turn_the_recheck_off_or_remove_the_preview_while_a_call_waits(previewing, orders, now):
    team = previewing()
    chat, call = team.propose(refund)
    orders.fields["status"] = "refunded"
    team.change(now)
    team.finance.approve(call)
    assert (states(team.support.wait(chat)), orders.reads) == (["succeeded"], [1042])


def test_one_hosted_call_that_changed_holds_back_those_that_go_with_it(previewing, orders, ledger):
    team = previewing("hosted", [{**REFUNDS, "tool": "*"}])
    team.provider.script(Use(refund, Tool("store", "echo", {"text": "Hello"})))
    chat = team.support.ask()
    assert "together with others" in team.browser("finance-1").get(f"/calls/{chat['calls'][0]['id']}/").text
    orders.fields["status"] = "refunded"
    for call in chat["calls"]:
        team.finance.approve(call)
    assert (states(team.support.wait(chat)), ledger.count("echo")) == (["pending", "approved"], 0)
    team.finance.approve(chat["calls"][0], revision=2)
    assert (states(team.support.wait(chat)), orders.refunds, ledger.count("echo")) == (["succeeded"] * 2, 1, 1)


def test_of_hosted_calls_with_the_same_read_only_the_first_is_sent_and_the_next_can_be_asked_again(previewing, orders):
    team = previewing("hosted")
    other = Tool("store", "refund_order", {"order_id": 7, "amount": 3})
    team.provider.script(Use(refund_of(1), refund_of(2), other), Use(refund_of(2)))
    chat = team.support.ask()
    for call in chat["calls"]:
        team.finance.approve(call)
    team.settle()
    chat = team.support.wait(chat)
    assert (states(chat), orders.refunds) == (["succeeded", "blocked", "succeeded", "pending"], 2)
    assert "another call goes first" in chat["calls"][1]["note"]
    team.finance.approve(chat["calls"][3])
    assert (states(team.support.wait(chat))[3], orders.refunds) == ("succeeded", 3)


def test_a_hosted_call_is_not_sent_while_another_chats_call_with_the_same_read_runs(previewing, orders, ledger):
    held = Gate()

    async def close_order(order_id: int) -> str:
        await held.wait()
        return "Done"

    ledger.add_tool(close_order)
    team = previewing("hosted", [{**REFUNDS, "tool": "*"}], {"refund_order": ORDER, "close_order": ORDER})
    first, second = [team.propose(tool)[1] for tool in (Tool("store", "close_order", {"order_id": 1042}), refund)]
    team.finance.approve(first)
    assert held.reached.wait(20)
    team.finance.approve(second)
    eventually(lambda: seen_by(team.finance, second)["state"] == "blocked")
    held.release()
    team.settle()
    assert (seen_by(team.finance, first)["state"], orders.refunds) == ("succeeded", 0)


@pytest.mark.parametrize("is_one_turn", [True, False])
@pytest.mark.parametrize(("status", "state"), [("closed", "pending"), ("paid", "succeeded")])
def test_a_call_is_rechecked_only_once_its_rivals_have_ended(previewing, orders, ledger, is_one_turn, status, state):
    held = Gate()

    async def set_status(order_id: int) -> str:
        await held.wait()
        orders.fields["status"] = status
        return "Done"

    ledger.add_tool(set_status)
    first = Tool("store", "set_status", {"order_id": 1042})
    if is_one_turn:
        team = previewing(rules=[{**REFUNDS, "tool": "*"}])
        team.provider.script(Use(first, refund))
        calls = team.support.ask()["calls"]
    else:
        team = previewing(rules=[{**REFUNDS, "tool": "*"}], previews={"refund_order": ORDER, "set_status": ORDER})
        calls = [team.propose(tool)[1] for tool in (first, refund)]
    team.finance.approve(calls[0])
    assert held.reached.wait(20)
    team.finance.approve(calls[1])
    team.run(direct.send_call(calls[1]["id"]))
    assert orders.refunds == 0
    held.release()
    team.settle()
    assert (seen_by(team.finance, calls[1])["state"], orders.refunds) == (state, state == "succeeded")


def test_a_recheck_that_a_rival_has_overtaken_is_made_again(previewing, orders, ledger):
    team = previewing()
    first, second = [team.propose(refund_of(amount))[1] for amount in (1, 2)]
    held = ledger.hold_next()
    team.finance.approve(second)
    assert held.reached.wait(20)
    team.finance.approve(first)
    eventually(lambda: seen_by(team.finance, first)["state"] == "succeeded")
    orders.fields["status"] = "refunded"
    held.release()
    team.settle()
    assert (seen_by(team.finance, second)["state"], orders.refunds) == ("pending", 1)


def test_the_gate_claims_no_call_whose_preview_was_not_just_confirmed(previewing, clock, monkeypatch):
    team = previewing()
    _, call = team.propose(refund)
    monkeypatch.setattr(jobs, "enqueue", lambda *_: None)
    team.finance.approve(call)

    def claim():
        with locks.transaction():
            return gate.claim([gate.load(UUID(call["id"]))])

    assert not claim()
    Preview.objects.update(confirmed_at=Call.objects.get().approved_at)
    clock.shift(timedelta(minutes=2))
    assert not claim()
    clock.shift(-timedelta(minutes=2))
    assert claim()


def test_a_restored_call_is_previewed_anew(previewing, orders):
    team = previewing()
    _, call = team.propose(refund)
    orders.fields["status"] = "refunded"
    restore(team)
    team.sweep()
    assert "refunded" in seen_by(team.finance, call)["preview"]["text"]
    assert receipt(team.finance, call)["preview"]["state"] == "ready"


@pytest.mark.parametrize("seed", range(4))
def test_whatever_happens_a_call_runs_only_in_the_state_that_each_of_its_approvers_saw(previewing, orders, clock, seed):
    team, chance, agent = previewing(rules=[LARGE]), random.Random(seed), new_agent()
    for order in range(3):
        orders.is_broken = False
        call = {"id": call_as(team, agent, "refund_order", **{**REFUND, "order_id": order}).pk}
        saw = {}
        while orders.refunds == order:
            step, person = chance.random(), chance.choice([team.finance, team.finance_2])
            shown = seen_by(person, call)
            if step < 0.2:
                orders.fields["status"] = f"status {chance.randrange(3)}"
            elif step < 0.35 or shown["state"] == "approved":
                orders.is_broken = chance.random() < 0.4
                later(team, clock)
            else:
                edit = {}
                if step < 0.5 and not orders.is_broken:
                    edit["arguments"] = {"order_id": order, "amount": chance.randrange(600, 999)}
                if person.approve(call, revision=shown["revision"], **edit).status_code == 200:
                    saw[person] = shown["preview"]["text"]
                team.settle()
        assert [orders.fields["status"] in text for text in saw.values()] == [True, True]
        assert (orders.refunds, receipt(team.finance, call)["outcome"]["state"]) == (order + 1, "succeeded")
