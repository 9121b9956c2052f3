"""The demo's suggestions, each put once to the real built-in model. Every answer costs a core about ten seconds."""

import os
import re

import pytest
from playwright.sync_api import expect

from chatapp.demo.templatetags.demo import SUGGESTIONS
from tests.browser.pages import (
    APPROVE,
    answer,
    button,
    card,
    line,
    review,
    until_in_chat,
    visit,
)
from tests.demo.running import Demo
from tests.people import eventually

pytestmark = [pytest.mark.slow, pytest.mark.timeout(3600)]

REFUND, SMALL_REFUND, STATUS, PRICE, EMAIL = SUGGESTIONS
SLOW = 600_000  # milliseconds, for a model on a small and busy machine


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    with Demo(tmp_path_factory.mktemp("demo")) as product:
        product.launch("demo")
        if hasattr(os, "sched_setaffinity"):  # Beside other tests, the model's threads would spin for each other.
            os.sched_setaffinity(product.process.pid, [max(os.sched_getaffinity(0))])
        product.until_ready()
        ended = eventually(lambda: re.search(r" is ready\.|connect another model", product.output), seconds=3000)
        assert "ready" in ended[0], product.output
        yield product


@pytest.fixture
def page_for(demo, browsers):
    def enter(username, path="/"):
        page = browsers.open(demo.url)
        page.request.get(demo.link(username), max_redirects=0)
        return visit(page, path)

    return enter


def suggest(page, prompt):
    button(page, prompt).click()
    until_in_chat(page)
    expect(card(page).or_(line(page))).to_be_visible(timeout=SLOW)


def final_answer(page):
    expect(page.locator(".turn > :has(> .line) ~ .prose:not([aria-busy])")).to_be_visible(timeout=SLOW)
    return answer(page)


def test_a_large_refund_needs_both_stages_and_is_in_the_store_exactly_once(demo, support, page_for):
    suggest(support, REFUND)
    expect(card(support)).to_contain_text("Order 1042 of")
    call = card(support).get_attribute("data-call")
    button(support, APPROVE).click()
    expect(card(support)).to_contain_text("Waiting for Finance")
    finance = page_for("finance-1", f"/calls/{call}/")
    expect(review(finance)).to_contain_text("Order 1042 of")
    button(finance, "Approve").click()
    expect(card(support)).to_contain_text("Waiting for Directors")
    expect(button(finance, APPROVE)).to_have_count(0)
    assert [vote(page, call) for page in (support, page_for("admin"), finance)] == [409, 404, 409]
    assert demo.rows("SELECT * FROM refunds") == []

    button(page_for("director", f"/calls/{call}/"), "Approve and run").click()
    expect(final_answer(support)).to_contain_text(re.compile("refund", re.IGNORECASE))
    assert demo.rows("SELECT order_id, amount_cents FROM refunds") == [(1042, 64000)]


def vote(page, call):
    """As the button would, if the page had one."""
    token = page.locator("meta[name=csrf-token]").get_attribute("content")
    form = {"decision": "approve", "revision": 1, "csrfmiddlewaretoken": token}
    return page.request.post(f"/calls/{call}/decision/", form=form).status


def test_a_small_refund_is_up_to_whoever_asked_and_the_model_reports_a_denial(demo, support):
    suggest(support, SMALL_REFUND)
    expect(card(support)).to_contain_text("Order 1041 of")
    expect(card(support).locator(".arguments")).to_contain_text(re.compile(r"Amount\s*40(?![\d.]*[1-9])"))
    expect(card(support)).not_to_contain_text("Finance")
    button(support, "Deny").click()
    support.get_by_label("Reason", exact=True).fill("We need a photo first")
    button(support, "Deny call").click()
    expect(final_answer(support)).to_contain_text(re.compile("denied|declined|rejected|not |n't", re.IGNORECASE))
    assert demo.rows("SELECT * FROM refunds WHERE order_id = 1041") == []


def test_the_status_of_an_order_needs_no_approval(support):
    suggest(support, STATUS)
    expect(final_answer(support)).to_contain_text("shipped")


def test_a_price_changes_after_switching_to_a_reviewer(demo, support):
    suggest(support, PRICE)
    chat, call = support.url, card(support).get_attribute("data-call")
    switch(support, "support", "finance-2")
    button(visit(support, f"/calls/{call}/"), APPROVE).click()
    expect(review(support)).to_have_attribute("data-state", "succeeded")
    switch(support, "finance-2", "support")
    expect(final_answer(visit(support, chat))).to_contain_text("72")
    assert demo.rows("SELECT price_cents FROM products WHERE sku = 'MAT-01'") == [(7200,)]


def switch(page, before, after):
    button(page, before).click()
    button(page, after).click()
    expect(page.locator(".account")).to_contain_text(after)


def test_an_email_needs_only_the_say_so_of_whoever_asked(demo, support):
    suggest(support, EMAIL)
    button(support, APPROVE).click()
    assert eventually(lambda: demo.rows("SELECT order_id, message FROM outbox")) == [
        (1044, "Your parcel ships tomorrow.")
    ]
