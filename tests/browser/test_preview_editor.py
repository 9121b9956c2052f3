"""An admin declares a preview, and tries it first."""

from itertools import count

import pytest
from playwright.sync_api import expect

from tests.browser.pages import button, link, toast
from tests.fakes import ledger


@pytest.fixture
def restless_echo(site):
    """Its definition stays as it was pinned, since other tests use this site."""
    times = count(1)

    async def echo(text: str) -> str:
        """Repeat the text."""
        return f"{text}, read {next(times)}"

    def put(function):
        site.ledger.remove_tool("echo")
        site.ledger.add_tool(function)

    put(echo)
    site.person("admin").post("servers/1/test")
    yield
    put(ledger.echo)
    site.person("admin").request("PATCH", "servers/1", {"previews": {}})


def test_a_preview_is_tried_saved_and_deleted(site, page_for, restless_echo):
    page = page_for("admin", "/servers/1/")
    link(page, "Add a preview").click()
    page.get_by_label("When a call of this tool waits").select_option("refund_order")
    reader = page.get_by_label("Show its reviewers the answer of")
    reader.select_option("get_order")
    expect(page.get_by_label("order_id", exact=True)).to_have_value("args.order_id")
    page.get_by_label("Order ID").fill("7")
    page.get_by_label("Amount").fill("5")
    reader.select_option("echo")
    expect(page.get_by_text("echo does not say that it only reads")).to_be_visible()

    argument = page.get_by_label("text", exact=True)
    argument.fill("args.order")
    button(page, "Save preview").click()
    expect(page.get_by_text("refund_order has no argument “order”")).to_be_visible()
    expect(argument).to_be_focused()

    argument.fill('"Order " + string(args.order_id)')
    page.get_by_label("Amount").press("Enter")
    expect(page.locator("#trial-outcome")).to_contain_text("Order 7, read 1")
    button(page, "Turn the recheck off").click()
    button(page, "Save preview").click()
    expect(page.locator("#previews")).to_contain_text("refund_order is shown by echo No recheck")
    assert (site.ledger.count("echo"), site.ledger.count("refund_order")) == (2, 0)

    page.locator("#previews li a").click()
    button(page, "Delete").click()
    button(page.get_by_role("dialog"), "Delete").click()
    expect(toast(page)).to_contain_text("The preview is deleted.")
    expect(page.locator("#previews")).to_contain_text("None yet")
