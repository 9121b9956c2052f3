"""When Sayso's own code keeps failing, a person sees it. No approval is lost, and nothing is sent twice."""

from datetime import timedelta

import pytest
from django.db import OperationalError

from chatapp.accounts.models import User
from chatapp.calls import gate
from chatapp.calls.sending import direct as sending
from chatapp.calls.sending import preflight
from chatapp.chats import retention
from chatapp.chats.models import Conversation, Response, Turn
from chatapp.engine import recovery
from chatapp.engine.request import build
from chatapp.jobs import registry
from chatapp.notifications.models import Notice
from tests.fakes.provider import Say
from tests.people import refund, states

FAULT = "fault of its own"
ALLOW = {"name": "Refunds", "server": "store", "tool": "refund_order", "effect": "allow"}


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(registry, "BACK_OFF", (0, 0))
    monkeypatch.setattr(registry, "OUTAGE_PAUSE", 0)


def broken(*_, **__):
    raise ZeroDivisionError


def fail_at_first(monkeypatch, module, name, errors):
    real = getattr(module, name)

    def function(*arguments):
        if errors:
            raise errors.pop()
        return real(*arguments)

    monkeypatch.setattr(module, name, function)


def test_an_allowed_call_that_cannot_be_claimed_fails_and_the_model_is_told(make_team, monkeypatch):
    team = make_team(rules=[ALLOW])
    monkeypatch.setattr(sending, "_claim", broken)
    chat, call = team.propose(refund, Say("It did not work."))
    assert (states(chat), chat["state"], team.ledger.calls) == (["failed"], "idle", [])
    assert FAULT in call["note"] and "Nothing was sent" in team.told()


@pytest.mark.parametrize("errors", [[KeyError()] * 2, [OperationalError("database is locked")] * 20])
def test_a_passing_fault_or_an_outage_only_delays_an_allowed_call(make_team, monkeypatch, errors):
    team = make_team(rules=[ALLOW])
    fail_at_first(monkeypatch, sending, "_claim", list(errors))
    chat, _ = team.propose(refund)
    assert (states(chat), team.ledger.count("refund_order")) == (["succeeded"], 1)


def test_an_approved_call_keeps_its_vote_and_goes_when_the_fault_is_mended(direct, monkeypatch, clock):
    chat, call = direct.propose(refund)
    with monkeypatch.context() as patch:
        patch.setattr(sending, "_claim", broken)
        direct.finance.approve(call)
        direct.settle()
    assert (states(direct.support.look(chat)), direct.ledger.calls) == (["approved"], [])
    assert FAULT in direct.browser("support").get(f"/chats/{chat['id']}/").text
    clock.shift(timedelta(minutes=1))
    direct.sweep()
    assert (states(direct.support.look(chat)), direct.ledger.count("refund_order")) == (["succeeded"], 1)


def test_a_call_that_the_gate_cannot_judge_still_expires(direct, monkeypatch, clock):
    chat, _ = direct.propose(refund)
    monkeypatch.setattr(gate, "review", broken)
    clock.shift(timedelta(days=2))
    direct.sweep()
    assert (states(direct.support.look(chat)), direct.support.look(chat)["state"]) == (["expired"], "idle")


def test_a_call_whose_result_cannot_be_stored_is_not_sent_again(make_team, monkeypatch, clock):
    team = make_team(rules=[ALLOW])
    monkeypatch.setattr(sending, "_store", broken)
    chat, _ = team.propose(refund)
    team.sweep()
    clock.shift(timedelta(hours=1))
    team.sweep()
    assert (states(team.support.look(chat)), team.ledger.count("refund_order")) == (["unknown"], 1)


def test_a_fault_in_a_turn_does_not_withdraw_an_approved_hosted_call(hosted, monkeypatch):
    chat, call = hosted.propose(refund)
    with monkeypatch.context() as patch:
        patch.setattr(preflight, "finding", broken)
        hosted.finance.approve(call)
        hosted.settle()
    failed = hosted.support.look(chat)
    assert (states(failed), FAULT in failed["error"]["message"]) == (["approved"], True)
    hosted.support.post(f"conversations/{chat['id']}/retry")
    assert (states(hosted.support.wait(chat)), hosted.ledger.count("refund_order")) == (["succeeded"], 1)


def test_a_fault_in_a_turn_leaves_its_direct_calls_to_go_on(direct, monkeypatch):
    chat, _ = direct.propose(refund)
    Turn.objects.update(state=Turn.State.RUNNING)
    monkeypatch.setattr(build, "open_response", broken)
    direct.sweep()
    assert states(direct.support.look(chat)) == ["pending"]


def test_a_query_that_the_database_always_refuses_ends_the_turn(direct, monkeypatch):
    def refused(*_):
        raise OperationalError("no such column") from type("Refusal", (Exception,), {"sqlstate": "42703"})()

    monkeypatch.setattr(build, "open_response", refused)
    assert FAULT in direct.support.ask("Hello", servers=[])["error"]["message"]


def test_an_answer_that_cannot_be_recovered_ends_its_turn(direct, monkeypatch):
    direct.provider.script(Say("Hello."))
    chat = direct.support.ask("Hello", servers=[])
    Turn.objects.update(state=Turn.State.RUNNING)
    Response.objects.update(state=Response.State.STREAMING)
    monkeypatch.setattr(recovery, "_load", broken)
    direct.sweep()
    assert FAULT in direct.support.look(chat)["error"]["message"]


def test_one_chat_that_cannot_be_deleted_keeps_no_other(direct, monkeypatch, settings, clock):
    first, _ = (direct.support.ask("Hello", servers=[]) for _ in range(2))
    expire = retention._expire
    monkeypatch.setattr(retention, "_expire", lambda chat: broken() if str(chat.pk) == first["id"] else expire(chat))
    settings.RETENTION_DAYS = 1
    clock.shift(timedelta(days=2))
    direct.sweep()
    assert [str(chat.pk) for chat in Conversation.objects.all()] == [first["id"]]


def test_a_notice_that_cannot_be_checked_shows_the_fault_and_fails_in_the_end(direct, monkeypatch, clock):
    monkeypatch.setattr(Notice, "is_wanted", property(broken))
    Notice.objects.create(way=Notice.Way.EMAIL, event=Notice.Event.TEST, user=User.objects.get(username="support"))
    direct.sweep()
    assert FAULT in Notice.objects.get(state=Notice.State.QUEUED).error
    clock.shift(timedelta(days=15))
    direct.sweep()
    assert Notice.objects.get().state == Notice.State.FAILED
