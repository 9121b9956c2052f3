"""Getting in and out."""

from playwright.sync_api import expect

from tests.browser.pages import button, second_tab, sign_in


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
