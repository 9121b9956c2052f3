"""The first run: the demo, with its sample store and the real built-in model."""

import os
import re
import sqlite3
from contextlib import closing

import pytest
from playwright.sync_api import expect

from chatapp.demo.templatetags.demo import SUGGESTIONS
from tests.browser.browsers import Browsers
from tests.browser.pages import (
    APPROVE,
    answer,
    button,
    card,
    line,
    review,
    until_in_chat,
    until_live,
    visit,
    waiting_count,
)
from tests.people import eventually
from tests.product import Product

pytestmark = [pytest.mark.slow, pytest.mark.timeout(3600)]

REFUND, SMALL_REFUND, STATUS, PRICE, EMAIL = SUGGESTIONS
SLOW = 600_000  # milliseconds, for a model on a small and busy machine


@pytest.fixture(scope="module")
def demo(chromium, tmp_path_factory):
    with Product(tmp_path_factory.mktemp("demo")) as product:
        product.launch("demo")
        if hasattr(os, "sched_setaffinity"):  # Beside other tests, the model's threads would spin for each other.
            os.sched_setaffinity(product.process.pid, [max(os.sched_getaffinity(0))])
        product.until_ready()
        approve_the_first_call(product, chromium)
        ended = eventually(lambda: re.search(r" is ready\.|connect another model", product.output), seconds=3000)
        assert "ready" in ended[0], product.output
        yield product


def approve_the_first_call(demo, chromium):
    """As a visitor would while the model loads. It leaves the queue empty for the tests."""
    with closing(Browsers(chromium)) as browsers:
        page = visit(browsers.open(demo.url), eventually(lambda: re.search(r"http\S+/support/", demo.output))[0])
        button(page, "Review it as finance-1").click()
        button(until_live(page), APPROVE).click()
        expect(review(page)).to_have_attribute("data-state", "succeeded")


@pytest.fixture
def page_for(demo, browsers):
    def enter(username, path="/"):
        page = visit(browsers.open(demo.url), re.search(r"(http\S+/)support/", demo.output)[1] + f"{username}/")
        return visit(page, path)

    return enter


def rows(demo, query):
    with closing(sqlite3.connect(demo.data / "demo" / "store.sqlite3")) as store:
        return store.execute(query).fetchall()


def suggest(page, prompt):
    button(page, prompt).click()
    until_in_chat(page)
    expect(card(page).or_(line(page))).to_be_visible(timeout=SLOW)


def final_answer(page):
    expect(page.locator(".turn > :has(> .line) ~ .prose:not([aria-busy])")).to_be_visible(timeout=SLOW)
    return answer(page)


def test_the_call_that_the_demo_opens_with_was_real(demo, support):
    assert rows(demo, "SELECT price_cents FROM products WHERE sku = 'HOOD-01'") == [(9900,)]
    expect(support.get_by_text("already waiting")).to_have_count(0)


def test_a_denied_refund_changes_nothing_and_the_model_says_so(demo, support, finance):
    before = rows(demo, "SELECT * FROM refunds")
    suggest(support, REFUND)
    finance.get_by_label("Note").fill("We need a photo first")
    button(finance, "Deny").click()
    expect(final_answer(support)).to_contain_text(re.compile("denied|declined|rejected|not |n't", re.IGNORECASE))
    assert rows(demo, "SELECT * FROM refunds") == before


def test_a_large_refund_needs_both_finance_accounts_and_is_in_the_store_exactly_once(demo, support, finance, page_for):
    suggest(support, REFUND)
    expect(card(support)).to_contain_text("Waiting for Finance")
    expect(waiting_count(finance)).to_have_text("1 waiting")
    expect(review(finance)).to_contain_text("Order 1042 of")
    expect(button(support, APPROVE)).to_have_count(0)
    admin = page_for("admin", "/approvals/")
    expect(admin.get_by_text("Nothing needs you")).to_be_visible()
    button(finance, "Approve").click()
    expect(card(support)).to_contain_text("1 of 2 approvals")
    expect(button(finance, APPROVE)).to_have_count(0)
    call = review(finance).get_attribute("data-call")
    assert [vote(page, call) for page in (support, admin, finance)] == [403, 404, 409]
    assert rows(demo, "SELECT * FROM refunds") == []

    button(page_for("finance-2", "/approvals/"), "Approve and run").click()
    expect(final_answer(support)).to_contain_text(re.compile("refund", re.IGNORECASE))
    assert rows(demo, "SELECT order_id, amount_cents FROM refunds") == [(1042, 64000)]


def vote(page, call):
    """As the button would, if the page had one."""
    token = page.locator("meta[name=csrf-token]").get_attribute("content")
    form = {"decision": "approve", "revision": 1, "csrfmiddlewaretoken": token}
    return page.request.post(f"/calls/{call}/decision/", form=form).status


def test_a_small_refund_needs_only_whoever_asked(demo, support):
    suggest(support, SMALL_REFUND)
    expect(card(support)).to_contain_text("Order 1041 of")
    button(support, APPROVE).click()
    expect(final_answer(support)).to_contain_text(re.compile("refund", re.IGNORECASE))
    assert rows(demo, "SELECT amount_cents FROM refunds WHERE order_id = 1041") == [(4000,)]


def test_the_status_of_an_order_needs_no_approval(support):
    suggest(support, STATUS)
    expect(final_answer(support)).to_contain_text("shipped")


def test_a_price_changes_after_switching_to_a_reviewer(demo, support):
    suggest(support, PRICE)
    chat = support.url
    switch(support, "support", "finance-2")
    button(support, APPROVE).click()
    expect(review(support)).to_have_attribute("data-state", "succeeded")
    switch(support, "finance-2", "support")
    expect(final_answer(visit(support, chat))).to_contain_text("72")
    assert rows(demo, "SELECT price_cents FROM products WHERE sku = 'MAT-01'") == [(7200,)]


def switch(page, before, after):
    button(page, before).click()
    button(page, after).click()
    expect(page.locator(".account")).to_contain_text(after)


def test_an_email_needs_only_the_say_so_of_whoever_asked(demo, support):
    suggest(support, EMAIL)
    button(support, APPROVE).click()
    expect(final_answer(support)).not_to_be_empty()
    assert rows(demo, "SELECT order_id, message FROM outbox") == [(1044, "Your parcel ships tomorrow.")]
