"""A reviewer keeps their place in the queue, and a key lands only on the call that it was meant for."""

import pytest
from playwright.sync_api import expect

from tests.browser.pages import APPROVE, PHONE, button, link, reload, review, toast, until_live
from tests.fakes.provider import Tool, Use
from tests.people import eventually

LOW = {"viewport": {"width": 1280, "height": 500}}


def wait_in_line(site, count):
    """Refunds of the orders 1 to `count`, in that order."""
    site.provider.script(Use(*(Tool("store", "refund_order", {"order_id": n + 1, "amount": 5}) for n in range(count))))
    return site.person("support").ask()["calls"]


def until_at(page, order):
    expect(review(page).locator("dd").first).to_have_text(str(order))
    return until_live(page)


def row(page, order):
    return page.locator(".queue-row", has_text=f"order {order},")


def top_of(locator):
    return locator.bounding_box()["y"]


def refunded(site):
    return [arguments["order_id"] for _, arguments in site.ledger.calls]


def press(page, keys):
    """Playwright's own keyboard waits for a page that is being left. A person does not."""
    keydown = "document.body.dispatchEvent(new KeyboardEvent('keydown', {key, bubbles: true}))"
    page.evaluate(f"keys => [...keys].forEach(key => {keydown})", keys)


def test_after_a_decision_the_queue_goes_on_from_that_call_and_not_from_the_top(site, page_for):
    calls = wait_in_line(site, 6)
    page = page_for("finance-1", f"/calls/{calls[2]['id']}/")
    page.keyboard.press("a")
    expect(row(page, 3)).to_have_count(0)
    page.keyboard.press("j")
    until_at(page, 4).keyboard.press("a")
    link(page, "Next call").click()
    until_at(page, 5).keyboard.press("d")
    expect(row(page, 5)).to_have_count(0)
    page.keyboard.press("k")
    until_at(page, 2).keyboard.press("j")

    until_at(page, 6)
    press(page, "ja")
    expect(toast(page)).to_contain_text("Nothing was decided")
    button(page, "Deny").click()
    expect(link(page, "Back to the first call")).to_be_visible()
    expect(link(page, "Next call")).to_have_count(0)
    page.keyboard.press("j")
    expect(toast(page)).to_have_text("This is the end of the list.")
    link(page, "Back to the first call").click()
    until_at(page, 1)
    assert sorted(eventually(lambda: len(refunded(site)) == 2 and refunded(site))) == [3, 4]


def test_keys_that_are_quicker_than_the_page_decide_no_other_call(site, page_for, browsers):
    browsers.expect_error("503")
    calls = wait_in_line(site, 4)
    page = page_for("finance-1", "/approvals/")
    press(page, "jja")
    until_at(page, 3)
    assert len(site.person("finance-1").queue()) == 4

    page.route("**/decision/", lambda route: route.fulfill(status=503), times=1)
    press(page, "aj")
    expect(toast(page)).to_contain_text("did not answer")
    expect(review(page)).to_have_attribute("data-call", calls[2]["id"])
    page.clock.set_fixed_time(page.evaluate("Date.now()") / 1000 + 5)
    press(page, "aj")
    until_at(page, 4)
    assert eventually(lambda: refunded(site)) == [3]


def test_the_rest_of_a_note_is_not_taken_for_keys_when_a_colleague_decides_first(site, page_for):
    calls = wait_in_line(site, 2)
    page = page_for("finance-1", "/approvals/")
    page.clock.set_fixed_time(page.evaluate("Date.now()") / 1000)
    page.keyboard.type("nThis is ")
    site.person("finance-2").deny(calls[0])
    expect(review(page)).to_contain_text("Denied by finance-2")
    page.keyboard.type("just a duplicate")
    expect(toast(page)).to_contain_text("your note was not sent")
    expect(review(page)).to_have_attribute("data-call", calls[0]["id"])
    page.keyboard.press("Escape")
    page.keyboard.press("j")
    until_at(page, 2)
    assert refunded(site) == []


def test_the_list_stays_where_it_was_scrolled_to_and_a_note_stays_with_its_call(site, page_for):
    calls = wait_in_line(site, 16)
    page = page_for("finance-1", "/approvals/", **LOW)
    row(page, 11).scroll_into_view_if_needed()
    was = pytest.approx(top_of(row(page, 11)), abs=3)
    row(page, 11).click()
    assert top_of(row(until_at(page, 11), 11)) == was

    page.get_by_label("Note").fill("Asked the shop")
    row(page, 12).click()
    expect(until_at(page, 12).get_by_label("Note")).to_be_empty()
    page.go_back()
    expect(until_at(page, 11).get_by_label("Note")).to_have_value("Asked the shop")
    site.person("finance-2").deny(calls[0])
    expect(row(page, 1)).to_have_count(0)
    assert top_of(row(page, 11)) == was
    assert top_of(row(reload(page), 11)) == was
    page.goto(f"/calls/{calls[15]['id']}/")
    expect(row(page, 16)).to_be_in_viewport(ratio=0.9)


def test_back_on_a_phone_returns_to_the_same_rows(site, page_for):
    wait_in_line(site, 16)
    phone = page_for("finance-1", "/approvals/", **PHONE)
    row(phone, 11).scroll_into_view_if_needed()
    was = pytest.approx(top_of(row(phone, 10)), abs=3)
    row(phone, 11).tap()
    until_at(phone, 11).go_back()
    assert top_of(row(until_live(phone), 10)) == was
    row(phone, 11).tap()
    button(until_at(phone, 11), APPROVE).tap()
    expect(link(phone, "Next call")).to_be_visible()
    link(phone, "All calls").tap()
    expect(row(phone, 10)).to_be_visible()
    assert top_of(row(until_live(phone), 10)) == was
