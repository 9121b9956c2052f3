"""`kill -9` on the real process, at the worst moments."""

import pytest

from tests.fakes.gate import Gate
from tests.fakes.provider import Say, Use
from tests.people import answer, declaration, eventually, refund, states


@pytest.fixture
def people(product, provider, ledger, mode):
    product.apply(declaration(provider, ledger, mode))
    product.start()
    return product.person("support"), product.person("finance-1")


@pytest.mark.parametrize("mode", ["direct", pytest.param("hosted", marks=pytest.mark.slow)])
def test_a_waiting_card_survives_and_a_call_under_way_is_never_sent_again(product, provider, ledger, people):
    support, finance = people
    provider.script(Use(refund), Say("Refunded."), Use(refund))
    first = support.ask()
    product.kill()
    product.start()
    assert finance.approve(finance.queue()[0]).status_code == 200
    first = support.wait(first)
    assert (states(first), answer(first), ledger.count("refund_order")) == (["succeeded"], "Refunded.", 1)

    second = support.ask()
    held = ledger.hold_next()
    finance.approve(second["calls"][0])
    assert held.reached.wait(10)
    product.kill()
    product.start()
    second = support.wait(second)
    held.release()
    assert (states(second), second["error"]["layer"]) == (["unknown"], "tool")
    assert [call["state"] for call in finance.queue()] == ["unknown"]
    assert support.say(second, "Did it work?")["error"] is None
    assert ledger.count("refund_order") == 2


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["direct"])
def test_an_answer_keeps_its_checkpoint_and_can_be_tried_again(product, provider, people):
    support, _ = people
    provider.script(Say(chunks=["So far ", "so good"], hold=Gate(after=1)), Say("All of it."))
    chat = support.start("Hello")
    eventually(lambda: len(support.look(chat)["messages"]) == 2)
    product.kill()
    product.start()
    chat = support.wait(chat)
    assert (answer(chat), "interrupted by a restart" in chat["error"]["message"]) == ("So far ", True)
    assert answer(support.retry(chat)) == "All of it."
