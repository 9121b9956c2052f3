import time
from contextlib import contextmanager

from playwright.sync_api import expect

from tests.browser.axe import assert_accessible
from tests.browser.pages import (
    APPROVE,
    answer,
    ask,
    assert_same_after_reload,
    button,
    card,
    line,
    link,
    toast,
    until_in_chat,
    until_live,
    visit,
)
from tests.fakes.asking import AskingLedger
from tests.fakes.oauth import GuardedLedger
from tests.fakes.provider import Tool, Use
from tests.people import REFUND, eventually


@contextmanager
def own_server(site, page, label, url):
    site.product.apply({"users": [{"username": "outsider", "private_addresses": True}]})
    visit(page, "/servers/new/")
    page.get_by_label("Label").fill(label)
    page.get_by_label("URL").fill(url)
    button(page, "Save and connect").click()
    expect(page.get_by_role("heading", name=label, level=2)).to_be_visible()
    address = until_live(page).url
    yield
    visit(page, address)
    button(page, "Remove").click()
    button(page.get_by_role("dialog"), "Remove").click()
    page.wait_for_url("/servers/")


def test_a_token_that_expires_while_a_card_waits_is_renewed_and_a_lost_one_is_asked_for(site, page_for):
    page = page_for("outsider")
    with GuardedLedger(lifetime=3) as ledger, own_server(site, page, "bank", ledger.url):
        expect(page.get_by_text("Sign-in needed")).to_be_visible()
        button(page, "Sign in").click()
        link(page, "Allow").click()
        expect(toast(page)).to_contain_text("You are signed in to “bank”.")

        site.provider.script(*[Use(Tool("bank", "refund_order", {**REFUND, "amount": amount})) for amount in (1, 2)])
        ask(visit(page, "/"))
        expect(card(page)).to_contain_text("Needs your say-so")
        eventually(lambda: ledger.grants[0].expires_at < time.time())
        refreshes = ledger.refreshes
        card(page).get_by_role("button", name=APPROVE).click()
        expect(line(page)).to_contain_text("Ran")
        assert (ledger.count("refund_order"), ledger.refreshes > refreshes) == (1, True)

        expect(card(page)).to_contain_text("Needs your say-so")
        ledger.revoke()
        card(page).get_by_role("button", name=APPROVE).click()
        expect(card(page)).to_contain_text("Sign in to “bank”")
        assert_accessible(page)
        assert_same_after_reload(page)
        button(card(page), "Sign in").click()
        link(page, "Allow").click()
        expect(answer(until_in_chat(page))).to_have_text("Done.")
        assert ledger.count("refund_order") == 2


def test_a_question_keeps_what_was_typed_while_another_call_reports_progress(site, page_for, browsers):
    page = page_for("outsider")
    with AskingLedger() as ledger, own_server(site, page, "depot", ledger.url):
        site.provider.script(Use(Tool("depot", "ship"), Tool("depot", "export")))
        ask(visit(page, "/"))
        expect(card(page)).to_have_count(2)
        card(page).first.get_by_role("button", name=APPROVE).click()
        page.get_by_label("Street").fill("1 Dock Road")
        page.get_by_label("Speed").select_option("express")
        page.get_by_label("Parcels").fill("many")
        card(page).get_by_role("button", name=APPROVE).click()
        expect(page.get_by_role("progressbar")).to_have_attribute("value", "25")

        assert_accessible(page)
        browsers.expect_error("422")
        button(page, "Continue").click()
        expect(toast(page)).to_contain_text("Parcels")
        page.get_by_label("Parcels").fill("2")
        page.get_by_label("Parcels").press("Enter")
        expect(line(page).first).to_contain_text("Ran")
        assert ledger.shipped == [{"street": "1 Dock Road", "parcels": 2, "speed": "express", "insured": False}]

        button(page, "Cancel call").click()
        button(card(page), "It did not run").click()
        assert ledger.cancelled.wait(10)
