"""Sign-on, invitations, two-factor sign-in and tokens, on a product of their own."""

import time

import pytest
from playwright.sync_api import expect

from tests.accounts.acts import code_for
from tests.browser.axe import assert_accessible
from tests.browser.pages import (
    APPROVE,
    ask,
    button,
    composer,
    link,
    review,
    send,
    sign_in,
    toast,
    until_idle,
    until_live,
    visit,
)
from tests.browser.site import Site
from tests.fakes.ledger import Ledger
from tests.fakes.provider import FakeProvider, Say, Use
from tests.people import PASSWORD, declaration, eventually, refund, states
from tests.product import Product


@pytest.fixture(scope="module")
def company(outside, chromium, tmp_path_factory):
    with FakeProvider() as provider, Ledger() as ledger, Product(tmp_path_factory.mktemp("people")) as product:
        client = outside.register(f"{product.url}/accounts/sso/callback/")
        product.env |= outside.environment(**client, name="Company ID", groups="finance-team=Finance")
        product.env["SAYSO_MESSAGES_PER_MINUTE"] = "5"
        product.apply(declaration(provider, ledger))
        yield Site(product.start(), provider, ledger)


@pytest.fixture
def site(company):
    yield company
    company.tidy()


def waiting_refund(site):
    site.provider.script(Use(refund), Say("Refunded."))
    return site.person("support").ask()


def sign_on(page):
    page.goto("/approvals/")
    link(page, "Continue with Company ID").click()
    page.get_by_placeholder("sub").fill("f-3")
    button(page, "Authorize").click()
    expect(page).to_have_title("Approvals · Sayso")
    return until_live(page)


def test_a_reviewer_signs_on_and_losing_the_group_there_ends_the_right_to_review(site, outside, browsers):
    outside.describe("f-3", preferred_username="finance-3", groups=["finance-team"])
    chat = waiting_refund(site)
    page = sign_on(browsers.open(site.url))
    button(review(page), APPROVE).click()
    eventually(lambda: site.person("support").look(chat)["state"] == "idle")
    assert len(site.ledger.calls) == 1

    chat = waiting_refund(site)
    [call] = chat["calls"]
    expect(button(review(visit(page, f"/calls/{call['id']}/")), APPROVE)).to_be_visible()
    outside.describe("f-3", preferred_username="finance-3", groups=[])
    browsers.expect_error("404|WebSocket")
    again = sign_on(browsers.open(site.url))
    for each in (again, page):  # also the page that was open all along
        expect(button(each, APPROVE)).to_have_count(0)
    assert (states(site.person("support").look(chat)), len(site.ledger.calls)) == (["pending"], 1)


def test_a_local_account_connects_its_identity(site, page_for, browsers):
    page = page_for("finance-2", "/accounts/")
    button(page, "Connect").click()
    page.get_by_label("Your Sayso password").fill(PASSWORD)
    button(page, "Continue").click()
    page.get_by_placeholder("sub").fill("f-2")
    button(page, "Authorize").click()
    expect(page.get_by_text("Connected", exact=True)).to_be_visible()


def test_an_invited_reviewer_sets_up_the_two_factor_sign_in_that_an_admin_requires(site, page_for, browsers):
    admin = page_for("admin", "/people/")
    button(admin, "Require").click()
    expect(button(admin, "Make optional")).to_be_visible()
    admin.get_by_label("Finance").check()
    button(admin, "Invite").click()
    page = browsers.open(site.url)
    page.goto(admin.locator("#secret").inner_text())
    page.get_by_label("Username").fill("finance-4")
    for label in ("Password", "Password confirmation"):
        page.get_by_label(label, exact=True).fill(PASSWORD)
    assert_accessible(page)
    button(page, "Create account").click()
    page.wait_for_url("/")

    waiting_refund(site)
    browsers.expect_error("403")
    button(review(visit(page, "/approvals/")), APPROVE).click()
    expect(toast(page)).to_contain_text("must use two-factor")
    link(page, "Open your account").click()
    link(page, "Set up").click()
    key = page.locator("#key").inner_text()
    assert_accessible(page)
    page.get_by_label("Code", exact=True).fill(code_for(key))
    page.get_by_label("Your password").fill(PASSWORD)
    button(page, "Turn on").click()
    expect(page).to_have_title("Recovery codes · Sayso")

    assert_accessible(page)
    page = browsers.open(site.url)
    page.goto("/approvals/")
    sign_in(page, "finance-4")
    assert_accessible(page)
    page.get_by_label("Code").fill(code_for(key, time.time() + 30))
    button(page, "Continue").click()
    assert site.ledger.calls == []
    button(review(until_live(page)), APPROVE).click()
    eventually(lambda: len(site.ledger.calls) == 1)
    button(visit(admin, "/people/"), "Make optional").click()
    expect(button(admin, "Require")).to_be_visible()


def test_a_token_is_shown_once_and_can_be_revoked(site, page_for):
    page = page_for("outsider", "/accounts/")
    link(page, "New token").click()
    page.get_by_label("Name").fill("Reports")
    assert_accessible(page)
    button(page, "Create token").click()
    headers = {"Authorization": f"Bearer {page.locator('#secret').inner_text()}"}
    assert page.request.get("/api/v1/conversations", headers=headers).status == 200
    assert_accessible(page)
    link(page, "Done").click()
    button(page, "Revoke Reports").click()
    expect(toast(page)).to_contain_text("no longer works")
    assert page.request.get("/api/v1/conversations", headers=headers).status == 401


def test_a_message_over_the_limit_stays_in_the_composer(site, page_for, browsers):
    page, person = page_for("outsider"), site.person("outsider")
    site.provider.script(*[Say("Hello.")] * 5)
    ask(page, "Hello")
    until_idle(page)
    for _ in range(4):
        person.ask("Hello")
    browsers.expect_error("429")
    send(page, "One too many")
    expect(toast(page)).to_contain_text("5 messages a minute. Try again in")
    expect(composer(page)).to_have_value("One too many")
