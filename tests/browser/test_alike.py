"""Ticking alike calls in a table, and deciding them together."""

import pytest
from playwright.sync_api import expect

from tests.browser.pages import PHONE, button, link, until_live
from tests.browser.site import running_site
from tests.browser.test_previews import declare
from tests.fakes.provider import Tool, Use
from tests.people import eventually


def wait(site, amounts):
    """`amounts` is by order."""
    refunds = [{"order_id": order, "amount": amount} for order, amount in amounts.items()]
    site.provider.script(Use(*(Tool("store", "refund_order", each) for each in refunds)))
    return site.person("support").ask()["calls"]


def open_table(page):
    page.get_by_role("link", name="alike in a table").click()
    expect(page.locator("#alike")).to_be_visible()
    return until_live(page)


def box(page, order):
    return page.get_by_role("checkbox", name=f"order {order},")


def test_ticks_and_the_note_outlast_live_updates_and_only_what_is_ticked_runs(site, page_for):
    calls = wait(site, {7001: 10.1, 7002: 10.2, 7003: 12, 7004: 900, 7005: 11})
    page = open_table(page_for("finance-1", "/approvals/"))
    tally, note = page.locator("#alike-tally"), page.get_by_label("Note")
    expect(button(page, "Approve")).to_be_disabled()
    page.get_by_label("Tick all").check()
    expect(tally).to_have_text("5 ticked · Amount: 943.30 · 1 marked as odd")
    box(page, 7004).uncheck()
    note.fill("Checked")
    note.press("Enter")

    site.person("finance-2").deny(calls[0])
    site.person("finance-2").post(f"calls/{calls[4]['id']}/comments", text="Why?")
    wait(site, {7006: 13})
    expect(box(page, 7006)).not_to_be_checked()
    expect(page.locator(".to-open")).to_contain_text("A question about it is open.")
    expect(tally).to_have_text("2 ticked · Amount: 22.20")
    link(page.locator(".to-open"), "Open").click()
    expect(page.locator(".review")).to_be_visible()
    page.go_back()
    expect(note).to_have_value("Checked")
    assert site.ledger.calls == []

    button(page, "Approve").click()
    expect(page.locator("#alike-results")).to_contain_text("You approved 2 calls.")
    expect(page.locator("tbody tr")).to_have_count(3)
    expect(note).to_have_value("")
    assert site.person("finance-1").get(f"calls/{calls[1]['id']}")["decisions"][0]["reason"] == "Checked"

    page.keyboard.type("jj ")
    expect(box(page, 7004)).to_be_checked()
    button(page, "Deny").click()
    expect(page.locator("#alike-results")).to_contain_text("You denied 1 call.")
    site.person("finance-1").deny(calls[4])
    eventually(lambda: len(site.ledger.calls) == 2)
    assert sorted(arguments["order_id"] for _, arguments in site.ledger.calls) == [7002, 7003]


def test_a_phone_shows_every_value_without_scrolling_sideways(site, page_for):
    wait(site, {7011: 1, 7012: 2})
    page = open_table(page_for("finance-1", "/approvals/", **PHONE))
    assert page.locator("#alike > .scroller").evaluate("each => each.scrollWidth <= each.clientWidth")
    page.get_by_label("Tick all").tap()
    button(page, "Deny").tap()
    expect(page.locator("#alike-results")).to_contain_text("You denied 2 calls.")
    expect(page.get_by_text("No call of this tool needs you")).to_be_visible()


@pytest.fixture
def own_site(tmp_path):
    """For a test that adds a server and a rule, which later tests must not meet."""
    with running_site(tmp_path, "direct") as site:
        yield site


def test_the_sum_of_what_is_ticked_has_each_columns_unit_and_tells_what_it_leaves_out(own_site, browsers):
    async def buy(amount: str, quantity: int, currency: str) -> str:
        return "Bought"

    site = own_site
    site.ledger.add_tool(buy)
    declare(site, {"label": "shop", "mode": "direct", "url": site.ledger.url, "token": site.ledger.token})
    site.product.apply({"rules": [{"name": "All", "effect": "ask", "reviewers": "Finance"}]})
    orders = [{"amount": amount, "quantity": 2, "currency": "EUR"} for amount in ("10", "11", "9,000")]
    site.provider.script(Use(*(Tool("shop", "buy", order) for order in orders)))
    site.person("support").ask()
    page = open_table(browsers.signed_in(site, "finance-1", "/approvals/"))
    page.get_by_label("Tick all").check()
    words = "3 ticked · Amount: 21 EUR + 1 not counted · Quantity: 6 · 1 marked as odd"
    expect(page.locator("#alike-tally")).to_have_text(words)
