"""A turn's timeline, a budget's warning and the usage page, in a site of their own."""

import pytest
from playwright.sync_api import expect

from tests.browser.pages import (
    PHONE,
    answer,
    ask,
    assert_same_after_reload,
    button,
    card,
    composer,
    link,
    send,
    toast,
    until_idle,
)
from tests.browser.site import running_site
from tests.browser.test_pages import TOO_WIDE
from tests.fakes.provider import Say, Tool, Use
from tests.people import declaration
from tests.usage.setting import answer_using


@pytest.fixture
def site(chromium, tmp_path):
    """A budget that is used up would stop the other tests' chats."""
    with running_site(tmp_path, "direct") as site:
        [provider] = declaration(site.provider, site.ledger)["providers"]
        provider["models"] = [{"name": "gpt-4.1", "input_price": 2, "output_price": 8}]
        site.product.apply({"providers": [provider], "budgets": [{"user": "support", "monthly": 10}]})
        yield site


def test_from_a_turns_timeline_to_a_budget_that_stops(site, page_for, browsers):
    page = page_for("support", permissions=["clipboard-read"], **PHONE)
    site.provider.script(Use(Tool("store", "echo", {"text": "hi"})), Say("It said hi."))
    composer(page).fill("Say <b>hi</b>")
    button(page, "Send").tap()
    expect(card(page)).to_be_visible()
    button(page, "Timeline").tap()
    timeline = page.get_by_role("dialog", name="Timeline")
    expect(timeline.get_by_role("row", name="Waiting for a person")).to_be_visible()
    timeline.get_by_text("Request 1").tap()
    expect(timeline.locator("pre")).to_contain_text('"content": "Say <b>hi</b>"')
    button(timeline, "Copy as curl").tap()
    assert page.evaluate("navigator.clipboard.readText()").startswith("curl --no-buffer")

    support = site.person("support")
    support.approve(support.queue()[0])
    expect(answer(page)).to_have_text("It said hi.")
    button(timeline, "Refresh").tap()
    expect(timeline.get_by_role("row", name="Call store/echo · ran")).to_be_visible()
    expect(timeline.locator("pre")).to_be_visible()
    assert timeline.evaluate("(box) => box.scrollWidth <= box.clientWidth")

    page = page_for("support")
    site.provider.script(answer_using(4_250_000), answer_using(1_000_000))
    ask(page, "An expensive question")
    expect(page.get_by_text("Your monthly budget is 85% used")).to_be_visible()
    expect(page.locator("#chat-usage")).to_have_text("4,250,000 tokens · $8.50")
    until_idle(page)
    assert_same_after_reload(page)
    send(page, "Another")
    expect(page.locator("#model-status")).to_contain_text("Your monthly budget is used up")
    until_idle(page)
    browsers.expect_error("402")
    send(page, "My draft")
    expect(toast(page)).to_contain_text("Messages can be sent again on 1 ")
    expect(composer(page)).to_have_value("My draft")

    link(page, "See usage").click()
    expect(page.get_by_role("row", name="support Used up")).to_be_visible()
    page.set_viewport_size(PHONE["viewport"])
    page.get_by_text("As a table").click()
    assert not page.evaluate(TOO_WIDE)
