"""The whole flow against OGX, a Responses server with hosted MCP that nobody here wrote."""

import json

import pytest

from tests.interop.ogx import Ogx
from tests.people import REFUND, answer, states

# The first run installs OGX.
pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]


@pytest.fixture(scope="module")
def provider():
    with Ogx() as ogx:
        yield ogx


@pytest.fixture(params=[("hosted", True), ("hosted", False), ("direct", True)], ids=["hosted", "unstored", "direct"])
def team(request, make_team, provider):
    mode, store = request.param
    provider.backend.wants("refund_order" if mode == "hosted" else "store__refund_order", REFUND)
    return make_team(mode, store=store, model=provider.model)


def test_an_approved_call_runs_once_and_its_approval_is_not_used_again(team):
    chat = team.support.ask()
    [call] = team.finance.queue()
    assert (call["mode"], call["arguments"], team.ledger.calls) == (team.mode, REFUND, [])
    team.finance.approve(call)
    chat = team.support.wait(chat)
    assert (states(chat), answer(chat)) == (["succeeded"], "Result: Refunded 640.00 on order 1042")

    # OGX never uses an approval up: left in the history, it would let the same call run unasked.
    assert states(team.support.say(chat, "Once more")) == ["succeeded", "pending"]
    assert team.ledger.calls == [("refund_order", REFUND)]


def test_a_denied_call_does_not_run_and_the_model_hears_why(team):
    chat = team.support.ask()
    team.finance.deny(chat["calls"][0], reason="No photo")
    chat = team.support.wait(chat)
    assert (states(chat)[0], chat["error"], team.ledger.calls) == ("denied", None, [])
    assert "No photo" in answer(chat)


def test_a_dropped_connection_leaves_the_call_unknown(team):
    chat = team.support.ask()
    team.ledger.drop_next()
    team.finance.approve(chat["calls"][0])
    chat = team.support.wait(chat)
    assert (states(chat)[0], team.ledger.count("refund_order")) == ("unknown", 1)
    assert "Do not repeat it" in json.dumps(team.provider.backend.requests[-1])
