"""A call that goes on after its server's question is sent anew, so its preview is checked again."""

from datetime import timedelta

import pytest

from tests.audit.conftest import receipt
from tests.fakes.asking import AskingLedger
from tests.fakes.provider import Tool
from tests.people import REFUNDS, states


@pytest.fixture
def ledger():
    with AskingLedger("2026", token="store-token-4f9a1c") as server:
        yield server


@pytest.fixture
def asked(previewing):
    team = previewing(
        rules=[{**REFUNDS, "tool": "ship"}], previews={"ship": {"tool": "show_order", "arguments": {"order_id": 1}}}
    )
    chat, call = team.propose(Tool("store", "ship"))
    team.finance.approve(call)
    team.settle()
    question = team.support.get(f"calls/{call['id']}/question")

    def answer():
        contents = {key: {"street": "High Street"} for key in question["requests"]}
        team.support.post(f"calls/{call['id']}/answer", question=question["id"], action="accept", contents=contents)
        return team.support.wait(chat)["calls"][0]

    return team, chat, answer


def test_it_is_withdrawn_if_its_preview_has_changed(asked, orders, ledger):
    team, _, answer = asked
    orders.fields["status"] = "cancelled"
    call = answer()
    assert (call["state"], "preview changed" in call["note"], ledger.shipped) == ("cancelled", True, [])
    assert receipt(team.finance, call)["outcome"]["state"] == "cancelled"


@pytest.mark.parametrize("is_down", [True, False])
def test_it_keeps_its_answers_through_an_outage(asked, orders, ledger, clock, is_down):
    team, chat, answer = asked
    if is_down:
        with ledger.down():
            call = answer()
    else:
        orders.is_broken = True
        call = answer()
        orders.is_broken = False
    assert (call["state"], bool(call["retry_at"]), ledger.shipped) == ("needs_input", True, [])
    clock.shift(timedelta(minutes=1))
    team.sweep()
    assert (states(team.support.wait(chat)), len(ledger.shipped)) == (["succeeded"], 1)
