"""A person's address, and what an admin sees of prices and budgets, on a new install."""

import re
from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.browser.axe import assert_accessible
from tests.browser.pages import button, link, sign_in, toast, visit
from tests.browser.test_sent_twice import choose_password, link_in
from tests.fakes.receivers import MailServer
from tests.people import PASSWORD, declaration, eventually
from tests.usage.setting import answer_using


def signed_in_as(browsers, product, name):
    page = browsers.open(product.url)
    page.goto("/accounts/")
    sign_in(page, name)
    expect(page).to_have_title("Account · Sayso")
    return page


@pytest.fixture
def mail(product):
    with closing(MailServer().up()) as server:
        product.env |= {"SAYSO_EMAIL_URL": f"smtp://127.0.0.1:{server.port}", "SAYSO_EMAIL_FROM": "sayso@example.com"}
        yield server


def test_the_first_admin_signs_in_by_address_and_adds_a_group_without_losing_a_rule(product, browsers):
    page = browsers.open(product.start().url)
    page.goto(eventually(lambda: re.search(r"http\S+/setup/\S+", product.output))[0])
    page.get_by_label("Username").fill("admin")
    page.get_by_label("Email").fill("office@example.com")
    choose_password(page)
    button(page, "Create account").click()
    page.wait_for_url("/models/connect/")

    page = visit(signed_in_as(browsers, product, " Office@Example.com"), "/rules/new/")
    page.get_by_label("Name").fill("Draft")
    with page.context.expect_page() as opened:
        link(page, "add a group").click()
    opened.value.get_by_label("Name").fill("Night shift")
    button(opened.value, "Save").click()
    opened.value.wait_for_url("/people/")
    page.evaluate("dispatchEvent(new Event('focus'))")  # under Playwright, no tab ever loses the focus
    page.locator("[name=reviewers]").select_option(label="Night shift")
    expect(page.get_by_label("Name")).to_have_value("Draft")


def test_a_person_gives_an_address_and_confirms_it(product, mail, browsers):
    product.start().apply({"users": [{"username": "support", "password": PASSWORD}]})
    page = signed_in_as(browsers, product, "support")
    link(page, "Add an address").click()
    page.get_by_label("Email").fill("desk@example.com")
    page.get_by_label("Your password").fill(PASSWORD)
    assert_accessible(page)
    button(page, "Save").click()
    expect(page.get_by_text("Not confirmed", exact=True)).to_be_visible()
    assert_accessible(page)
    button(visit(page, link_in(mail)), "Confirm").click()
    expect(toast(page)).to_contain_text("desk@example.com is your address")


def test_an_admin_sees_prices_and_a_budget_that_is_already_spent_is_announced(
    product, mail, provider, ledger, browsers
):
    declared = declaration(provider, ledger)
    declared["users"] = [
        {"username": "support", "password": PASSWORD, "email": "desk@example.com"},
        {"username": "admin", "password": PASSWORD, "email": "office@example.com", "admin": True},
    ]
    declared["providers"][0]["models"] = [{"name": "gpt-4.1", "input_price": 2, "output_price": 8}]
    product.start().apply(declared)
    admin = signed_in_as(browsers, product, "admin")
    admin.goto("/admin/providers/chatmodel/")
    expect(admin.get_by_role("row", name="gpt-4.1")).to_contain_text("$2.00 for input, $8.00 for output")

    provider.script(answer_using(1_000_000))
    product.person("support").ask("An expensive question")
    admin.goto("/admin/usage/budget/add/")
    admin.get_by_label("Person").select_option(label="support")
    admin.get_by_label("Amount a month").fill("1")
    button(admin, "Save").click()
    eventually(lambda: len(mail.mails) == 2)
    assert mail.take() == [(name, "The monthly budget of support is used up") for name in ("desk", "office")]
