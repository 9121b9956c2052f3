"""The chat goes on while Finance decides."""

from playwright.sync_api import expect

from tests.browser.pages import (
    APPROVE,
    answer,
    ask,
    assert_same_after_reload,
    button,
    card,
    composer,
    send,
    until_idle,
    waiting_count,
)
from tests.fakes.provider import Say, Use
from tests.people import REFUND, refund


def test_a_call_is_kept_waiting_and_its_outcome_shows_at_the_end_of_the_chat(site, support, finance):
    site.provider.script(Use(refund), Say("We open at nine."), Use(refund), Say("It still waits."), Say("It is done."))
    ask(support)
    expect(card(support)).to_contain_text("Waiting for Finance")

    send(support, "When do we open?")
    button(support, "Keep it waiting and send").click()
    expect(answer(support)).to_have_text("We open at nine.")
    expect(composer(support)).to_be_empty()
    until_idle(support)
    send(support, "Try the refund again")
    expect(answer(support)).to_have_text("It still waits.")
    expect(support.get_by_text("No second call was made.")).to_be_visible()
    kept = support.locator(".kept-call")
    expect(kept).to_contain_text("Waiting for Finance")
    expect(card(support)).to_have_count(1)
    expect(waiting_count(finance)).to_have_text("1 waiting")

    button(finance, APPROVE).click()
    expect(kept).to_contain_text("Refunded 640.00 on order 1042")
    expect(kept).to_be_in_viewport()
    expect(card(support)).to_have_count(0)
    assert "Refunded" not in site.told()

    until_idle(support)
    send(support, "Any news?")
    expect(answer(support)).to_have_text("It is done.")
    expect(kept).to_contain_text("The model was told with the message below.")
    assert site.told().count("Refunded 640.00") == 1
    assert site.ledger.calls == [("refund_order", REFUND)]
    until_idle(support)
    assert_same_after_reload(support)
