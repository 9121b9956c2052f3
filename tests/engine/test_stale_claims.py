"""A sender that was frozen after its claim, and an answer that comes after a person has settled its call."""

import asyncio
import threading
from datetime import timedelta

import pytest

from chatapp.calls.sending import monitor
from chatapp.engine.response import streaming
from tests.overdue import end_overdue_calls
from tests.people import refund, refund_of, states


@pytest.fixture
def frozen(monkeypatch, mode):
    """The first sender stands still between its committed claim and its request, until `thaw` is set."""
    reached, thaw = threading.Event(), threading.Event()
    owner, name = (monitor.CallMonitor, "attend") if mode == "direct" else (streaming.Stream, "read")
    send = getattr(owner, name)

    async def after_a_freeze(self, first, *rest):
        if getattr(first, "sending", True) and not reached.is_set():
            reached.set()
            await asyncio.to_thread(thaw.wait, 60)
        return await send(self, first, *rest)

    monkeypatch.setattr(owner, name, after_a_freeze)
    yield reached, thaw
    thaw.set()


def test_a_thawed_sender_does_not_send_a_call_that_was_settled_and_made_anew(team, frozen, clock):
    reached, thaw = frozen
    chat, call = team.propose(refund)
    team.finance.approve(call)
    assert reached.wait(20)
    clock.shift(timedelta(minutes=10))
    end_overdue_calls()
    assert team.finance.post(f"calls/{call['id']}/settle", ran=False).json()["state"] == "failed"
    thaw.set()
    assert (states(team.support.wait(chat)), team.ledger.calls) == (["failed"], [])

    chat, anew = team.propose(refund)
    team.finance.approve(anew)
    assert (states(team.support.wait(chat)), team.ledger.count("refund_order")) == (["succeeded"], 1)


def test_a_stale_claim_that_nobody_has_given_up_keeps_its_approval(team, frozen, clock):
    reached, thaw = frozen
    chat, call = team.propose(refund)
    team.finance.approve(call)
    assert reached.wait(20)
    clock.shift(timedelta(seconds=25))
    thaw.set()
    assert (states(team.support.wait(chat)), team.ledger.calls) == (["approved"], [])
    clock.shift(timedelta(seconds=2))
    team.sweep()
    assert (states(team.support.wait(chat)), team.ledger.count("refund_order")) == (["succeeded"], 1)


def test_an_unknown_call_that_its_sender_never_sent_needs_no_settling(team, frozen, clock):
    reached, thaw = frozen
    chat, call = team.propose(refund)
    team.finance.approve(call)
    assert reached.wait(20)
    clock.shift(timedelta(minutes=10))
    end_overdue_calls()
    thaw.set()
    assert (states(team.support.wait(chat)), team.ledger.calls, team.finance.queue()) == (["failed"], [], [])


@pytest.mark.parametrize("ran", [True, False])
def test_a_late_answer_shows_on_the_calls_page(direct, clock, ran):
    chat, call = direct.propose(refund)
    held = direct.ledger.hold_next()
    direct.finance.approve(call)
    assert held.reached.wait(20)
    clock.shift(timedelta(minutes=10))
    end_overdue_calls()
    direct.finance.post(f"calls/{call['id']}/settle", ran=ran)
    held.release()
    assert direct.support.wait(chat)["calls"][0]["late_answer"] == "succeeded"
    page = direct.browser("finance-1").get(f"/calls/{call['id']}/").text
    assert ("the server answered that it ran" in page, "Refunded 640.00 on order 1042" in page) == (True, True)
    assert "the server answered that it ran" in direct.browser("admin").get(f"/activity/{call['id']}/").text
    signed = direct.finance.get(f"calls/{call['id']}/receipt")["receipt"]
    assert signed["outcome"]["late_answer"] == (None if ran else "succeeded")
    assert "already ran" in direct.propose(refund)[1]["note"]
    direct.declare(rules=[{"name": "Cap", "tool": "refund_order", "when": "total.amount > 700", "effect": "deny"}])
    direct.settle()
    assert direct.propose(refund_of(100))[1]["state"] == "blocked"
