"""A sender that was frozen after its claim, and an answer that comes after a person has settled its call."""

import asyncio
import threading
from datetime import timedelta

import pytest

from chatapp.calls.sending import monitor
from chatapp.chats.models import Response, Turn
from chatapp.engine import advance, recovery
from chatapp.engine.response import streaming
from chatapp.engine.restore import begin_hold
from chatapp.hold import notes
from chatapp.hold.models import Hold
from tests.backups.restarts import assert_evidence_holds
from tests.fakes.provider import Use
from tests.overdue import end_overdue_calls
from tests.people import REFUNDS, eventually, refund, refund_of, states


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


def give_up_on(team, call, frozen, clock):
    team.finance.approve(call)
    assert frozen[0].wait(20)
    clock.shift(timedelta(minutes=10))
    end_overdue_calls()


def end_turn_elsewhere(team, chat):
    """As another worker does, while the sender is frozen."""
    for response in Response.objects.filter(state="streaming"):
        team.run(recovery.recover_response(str(response.pk)))
    team.run(advance.advance_turn(str(Turn.objects.get(conversation=chat["id"]).pk)))
    eventually(lambda: team.support.look(chat)["error"])


@pytest.mark.parametrize("has_ended", [False, True])
def test_an_unknown_call_that_was_never_sent_keeps_its_votes_and_one_person_confirms_it(team, frozen, clock, has_ended):
    team.declare(rules=[{**REFUNDS, "approvals": 2}])
    chat, call = team.propose(refund)
    team.finance_2.approve(call)
    give_up_on(team, call, frozen, clock)
    if has_ended:
        end_turn_elsewhere(team, chat)
    frozen[1].set()
    [call] = team.support.wait(chat)["calls"]
    assert (call["state"], "was never sent" in call["note"], team.ledger.calls) == ("pending", True, [])
    assert call["id"] in team.browser("finance-1").get("/approvals/").text
    team.finance.approve(call)
    chat = team.support.wait(chat)
    assert (states(chat), chat["error"], team.ledger.count("refund_order")) == (["succeeded"], None, 1)
    assert ("Refunded 640.00" in team.told(), "Outcome unknown" in team.told()) == (True, False)
    assert_evidence_holds()


def test_so_does_one_whose_sender_froze_while_it_noted_the_claim(team, clock, monkeypatch):
    write = notes.write

    def write_late():
        monkeypatch.setattr(notes, "write", write)
        clock.shift(timedelta(minutes=10))
        end_overdue_calls()

    monkeypatch.setattr(notes, "write", write_late)
    chat, call = team.propose(refund)
    team.finance.approve(call)
    assert (states(team.support.wait(chat)), team.ledger.calls) == (["pending"], [])
    team.finance.approve(call)
    assert (states(team.support.wait(chat)), team.ledger.count("refund_order")) == (["succeeded"], 1)


@pytest.mark.parametrize("mode", ["direct"])
def test_it_fails_if_the_chat_went_on_while_another_call_was_kept_waiting(team, frozen, clock):
    team.provider.script(Use(refund, refund_of(5)))
    chat = team.support.ask()
    give_up_on(team, chat["calls"][0], frozen, clock)
    team.support.post(f"conversations/{chat['id']}/messages", text="Never mind", keep_waiting=True)
    frozen[1].set()
    assert (states(team.support.wait(chat)), team.ledger.calls) == (["failed", "pending"], [])


@pytest.mark.parametrize("since", ["a new message", "an identical call", "a hold"])
def test_it_is_not_sent_once_people_have_moved_on(team, frozen, clock, since):
    chat, call = team.propose(refund)
    give_up_on(team, call, frozen, clock)
    end_turn_elsewhere(team, chat)
    if since == "a new message":
        team.support.send(chat, "Never mind")
    elif since == "a hold":
        begin_hold(Hold.Cause.IN_PLACE)
    else:
        team.provider.script(Use(refund))
        other = team.support.start()
        team.finance.approve(eventually(lambda: team.support.look(other)["calls"])[0])
    frozen[1].set()
    assert states(team.support.wait(chat)) == ["unknown" if since == "a hold" else "failed"]
    assert team.ledger.count("refund_order") == (since == "an identical call")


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
