"""Getting in and out, from the very first visit."""

import re

from playwright.sync_api import expect

from tests.browser.pages import answer, ask, button, link, second_tab, sign_in
from tests.people import PASSWORD, eventually


def test_signing_in_leads_to_the_page_asked_for_and_signing_out_reaches_every_tab(site, browsers):
    page = browsers.open(site.url)
    page.goto("/rules/")
    sign_in(page, "outsider", "not-the-password")
    expect(page.get_by_role("alert")).to_be_visible()
    sign_in(page, "outsider")
    expect(page).to_have_title("Rules · Sayso")

    other = second_tab(page)
    button(page, "outsider").click()
    button(page, "Sign out").click()
    for tab in (page, other):
        expect(tab).to_have_title("Sign in · Sayso")


def test_a_new_install_goes_from_its_set_up_link_to_a_first_answer(product, provider, browsers):
    page = browsers.open(product.start().url)
    page.goto(eventually(lambda: re.search(r"http\S+/setup/\S+", product.output))[0])
    page.get_by_label("Username").fill("admin")
    for field in page.locator("[type=password]").all():
        field.fill(PASSWORD)
    button(page, "Create account").click()

    link(page, "Connect a model").click()
    page.locator("[name=kind]").select_option("compatible")
    page.locator("[name=base_url]").fill(provider.base_url)
    page.locator("[name=api_key]").fill(provider.api_key)
    button(page, "Connect").click()

    ask(page, "Hello")
    expect(answer(page)).to_have_text("Done.")
