"""Tools that their owner marked safe to repeat."""

import time

import pytest

from chatapp.calls.models import Call
from chatapp.calls.sending import direct as sender
from chatapp.policy.models import Rule
from tests.people import declaration, refund, states


@pytest.fixture
def team(direct, monkeypatch):
    monkeypatch.setattr(sender, "BACK_OFF", (0.01, 0.02))
    [store] = declaration(direct.provider, direct.ledger)["servers"]
    direct.declare(servers=[{**store, "repeatable_tools": ["refund_order"]}])
    return direct


def approved(team):
    chat, call = team.propose(refund)
    team.finance.approve(call)
    return states(team.support.wait(chat))


def test_a_lost_answer_is_asked_for_again_under_the_same_approval(team):
    team.ledger.drop_next()
    team.ledger.refuse_next(502)
    assert (approved(team), team.ledger.count("refund_order"), Call.objects.get().attempts) == (["succeeded"], 2, 3)


def test_a_server_is_given_the_time_that_it_asks_for(team):
    team.ledger.refuse_next(503, {"Retry-After": "2"})
    started = time.monotonic()
    assert (approved(team), time.monotonic() - started >= 2) == (["succeeded"], True)


def test_a_server_that_asks_for_a_long_wait_is_not_tried_again(team):
    team.ledger.refuse_next(503, {"Retry-After": "3600"})
    assert (approved(team), Call.objects.get().attempts) == (["unknown"], 1)


def test_after_the_last_attempt_the_outcome_is_unknown(team):
    for _ in range(5):
        team.ledger.drop_next()
    assert (approved(team), team.ledger.count("refund_order")) == (["unknown"], 3)


def test_a_later_refusal_does_not_hide_that_an_earlier_attempt_may_have_run(team):
    team.ledger.refuse_next(502)
    team.ledger.refuse_next(403)
    assert approved(team) == ["unknown"]


def test_a_later_rate_limit_does_not_make_it_a_call_that_was_never_sent(team):
    team.ledger.refuse_next(502)
    team.ledger.refuse_next(429, {"Retry-After": "3600"})
    assert approved(team) == ["unknown"]


def test_a_definite_refusal_is_not_repeated(team):
    team.ledger.refuse_next(403)
    assert (approved(team), Call.objects.get().attempts) == (["failed"], 1)


def test_each_attempt_passes_the_gate(team, settings):
    chat, call = team.propose(refund)
    settings.CALL_TIMEOUT = 2
    held = team.ledger.hold_next()
    team.finance.approve(call)
    assert held.reached.wait(10)
    Rule.objects.create(name="Freeze", effect="deny")
    assert (states(team.support.wait(chat)), team.ledger.count("refund_order")) == (["unknown"], 1)
