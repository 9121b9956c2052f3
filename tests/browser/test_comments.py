"""A reviewer asks on the card, and the requester answers and shows the story."""

import sqlite3
from contextlib import closing

import pytest
from playwright.sync_api import expect

from chatapp.demo.sample import running_store
from tests.browser.axe import assert_accessible
from tests.browser.pages import (
    APPROVE,
    PHONE,
    answer,
    ask,
    assert_same_after_reload,
    button,
    card,
    line,
    reload,
    review,
    send,
    toast,
    until_idle,
)
from tests.browser.site import Site
from tests.fakes.provider import FakeProvider, Say, Tool, Use
from tests.people import declaration, refund
from tests.ports import free_port
from tests.product import Product

STORY = "The 8 mats of order 1042 arrived soaked, and the customer sent photos."
OFFER = "Order 1042 came to $640.00. Shall I refund all of it?"


class SampleStore:
    token = "sample-store-token-7c1e"

    def __init__(self, folder):
        self.data_file = folder / "store.sqlite3"

    def refunds(self):
        with closing(sqlite3.connect(self.data_file)) as data:
            return data.execute("SELECT order_id, amount_cents FROM refunds").fetchall()


@pytest.fixture
def shop(tmp_path):
    """A site whose server is the sample store."""
    store = SampleStore(tmp_path)
    with (
        running_store(store.data_file, free_port(), store.token) as store.url,
        FakeProvider() as provider,
        Product(tmp_path) as product,
    ):
        product.apply(declaration(provider, store))
        yield Site(product.start(), provider, store)


def unfold(page):
    page.locator(".write-comment > summary").click()


def comment_field(page):
    return page.get_by_label("Comment", exact=True)


def test_finance_asks_and_then_sees_the_story_behind_ok_go_ahead(shop, browsers):
    soaked = Tool("store", "refund_order", {"order_id": 1042, "amount": 640, "reason": "As agreed"})
    shop.provider.script(Say("Until five."), Say(OFFER), Use(soaked, say="I will refund it."), Say("It is refunded."))
    support, finance = browsers.signed_in(shop, "support"), browsers.signed_in(shop, "finance-1", "/approvals/")
    ask(support, "How long is the canteen open?")
    for reply, message in (("Until five.", STORY), (OFFER, "OK go ahead")):
        expect(answer(support)).to_have_text(reply)
        until_idle(support)
        send(support, message)
    expect(review(finance)).to_contain_text("OK go ahead")
    expect(review(finance)).not_to_contain_text("soaked")
    expect(comment_field(finance)).to_be_hidden()

    unfold(finance)
    finance.keyboard.type("a bad order? And why all of it?\n")
    expect(card(support)).to_contain_text("a bad order? And why all of it?")
    expect(comment_field(finance)).to_have_value("")
    finance.keyboard.press("Escape")
    expect(finance.locator(".queue-row")).to_contain_text("Question open")

    unfold(support)
    support.keyboard.type("Water damage. I will show you.")
    button(support, "Post").click()
    expect(finance.locator(".queue-row")).to_contain_text("Answered")
    expect(comment_field(support)).to_be_hidden()
    button(support, "Show earlier turns").click()
    button(support, "Tick all").click()
    support.get_by_role("checkbox", name="canteen").uncheck()
    button(support, "Show ticked turns").click()
    for words in (STORY, OFFER, "I will refund it.", "Water damage."):
        expect(review(finance)).to_contain_text(words)
    expect(review(finance)).not_to_contain_text("canteen")
    assert_same_after_reload(finance)
    assert shop.ledger.refunds() == []

    button(finance, APPROVE).click()
    expect(answer(support)).to_have_text("It is refunded.")
    assert shop.ledger.refunds() == [(1042, 64000)]
    line(support).click()
    expect(support.locator(".line")).to_contain_text("why all of it?")
    button(support, "Take back").click()
    expect(review(finance)).not_to_contain_text("soaked")


def test_a_draft_outlasts_redraws_and_a_reload_and_its_keys_decide_nothing(site, page_for, finance):
    site.provider.script(Use(refund))
    support, other = page_for("support", **PHONE), site.person("finance-2")
    support.get_by_label("Message", exact=True).fill("Refund it")
    button(support, "Send").click()
    unfold(support)
    support.keyboard.type("Half a thought")
    finance.get_by_label("Note").fill("My note")
    finance.keyboard.press("Escape")
    finance.keyboard.press("c")
    finance.keyboard.type("and d")

    [call] = other.queue()
    other.post(f"calls/{call['id']}/comments", text="Any photo?")
    for page, more in ((support, ", and the rest"), (finance, "ad")):
        expect(page.locator(".comment")).to_contain_text("Any photo?")
        page.keyboard.type(more)
    expect(comment_field(support)).to_have_value("Half a thought, and the rest")
    expect(finance.get_by_label("Note")).to_have_value("My note")
    expect(comment_field(reload(finance))).to_be_visible()
    expect(comment_field(finance)).to_have_value("and dad")
    assert_accessible(finance)
    assert other.get(f"calls/{call['id']}")["decisions"] == []

    comment_field(finance).focus()
    other.deny(call)
    for page in (support, finance):
        expect(toast(page)).to_contain_text("your comment was not sent")
