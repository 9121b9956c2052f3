"""A server's tools, on its page."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.axe import assert_accessible
from tests.browser.pages import (
    APPROVE,
    PHONE,
    assert_same_after_reload,
    button,
    link,
    reload,
    toast,
    until_live,
)
from tests.browser.test_pages import TOO_WIDE
from tests.fakes.raw_mcp import RawServer


@pytest.fixture
def large(site, page_for):
    """The page of a personal server with 500 tools, of which every fifth only reads."""
    tools = [
        {
            "name": f"tool_{n}",
            "description": "x" * 300,
            "inputSchema": {"type": "object"},
            "annotations": {"readOnlyHint": n % 5 == 0},
        }
        for n in range(500)
    ]
    with RawServer({None: {"tools": tools}}) as server:
        page = page_for("admin", "/servers/new/", **PHONE)
        page.get_by_label("Label").fill("large")
        page.get_by_label("URL").fill(server.url)
        button(page, "Save and connect").click()
        page.wait_for_url(re.compile(r"/servers/\d+/$"))
        yield until_live(page)
        button(page, "Remove").click()
        button(page.get_by_role("dialog"), "Remove").click()
        expect(toast(page)).to_contain_text("The server is removed.")


def test_five_hundred_tools_are_filtered_and_switched_on_a_phone(large, browsers):
    page, total = large, large.locator("#tool-total")
    button(page, "Reads only").click()
    expect(total).to_contain_text("100 of 500")
    until_live(page).get_by_label("Filter the tools").fill(" TOOL-499 ")
    expect(page.locator(".tool:visible")).to_have_count(1)
    page.get_by_label("Use Tool 499").check()
    expect(total).to_contain_text("101 of 500")
    page.locator(".tool:visible summary").click()
    expect(link(page, "Run by hand")).to_be_visible()
    assert not page.evaluate(TOO_WIDE)

    browsers.expect_error("502")
    page.route("**/switch/", lambda route: route.fulfill(status=502))
    page.get_by_label("Use Tool 499").click()
    expect(toast(page)).to_contain_text("did not answer")
    expect(page.get_by_label("Use Tool 499")).to_be_checked()
    page.unroute("**/switch/")
    page.get_by_label("Filter the tools").fill("nothing like it")
    expect(page.get_by_text("No tool matches")).to_be_visible()
    expect(reload(page).locator("#tool-total")).to_contain_text("101 of 500")


def test_a_tool_is_read_run_by_hand_and_approved_and_found_again(site, page_for):
    page = page_for("admin", "/servers/1/")
    button(page, "Test").click()
    expect(toast(page)).to_contain_text("The server answered")
    page.get_by_text("Repeat the text.").click()
    button(page, "JSON").click()
    expect(page.get_by_role("dialog")).to_contain_text('"inputSchema"')
    button(page, "Close").click()
    link(page, "Run by hand").click()
    page.get_by_label("Text").fill(site.ledger.token)
    button(page, "Run").click()
    expect(page.get_by_role("alert").filter(has_text="credentials")).to_be_visible()
    assert_accessible(page)
    page.get_by_label("Text").fill("\n  two\nlines ")
    button(page, "Run").click()
    button(page, APPROVE).click()
    expect(page.locator(".review")).to_have_attribute("data-state", "succeeded")
    expect(page.get_by_label("Result")).to_be_visible()
    assert_same_after_reload(page)
    page.goto(f"{site.url}/servers/1/")
    expect(page.locator("#by-hand")).to_contain_text("Ran")
    assert_accessible(page)
    page.locator("#by-hand a").first.click()
    expect(page.get_by_label("Result")).to_be_visible()
    assert (site.ledger.calls, site.provider.requests) == ([("echo", {"text": "\n  two\nlines "})], [])
