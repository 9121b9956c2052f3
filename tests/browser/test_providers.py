"""From a first run to a first answer, and the alert about a provider that does not wait."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.axe import assert_accessible
from tests.browser.pages import answer, ask, button, link, toast, until_live
from tests.fakes.provider import Use
from tests.people import PASSWORD, eventually, refund


def step(page):
    return page.locator("[aria-current=step]")


def test_a_new_install_goes_from_its_set_up_link_to_a_first_answer_in_three_steps(product, provider, browsers):
    provider.models = [f"model-{number}" for number in range(30)]
    page = browsers.open(product.start().url)
    page.goto(eventually(lambda: re.search(r"http\S+/setup/\S+", product.output))[0])
    assert_accessible(page)
    expect(step(page)).to_have_text("1Admin")
    page.get_by_label("Username").fill("admin")
    for field in page.locator("[type=password]").all():
        field.fill(PASSWORD)
    button(page, "Create account").click()

    expect(step(until_live(page))).to_have_text("2Model")
    page.get_by_label("Provider").select_option("oci")
    expect(page.get_by_label("Region")).to_be_visible()
    page.get_by_label("Provider").select_option("compatible")
    expect(page.get_by_label("Region")).to_be_hidden()
    page.get_by_label("Base URL").fill(provider.origin)
    page.get_by_label("API key").fill(provider.api_key)
    button(page, "Connect").click()
    expect(page.locator("form [role=alert]")).to_contain_text("does not know this model or address")
    page.get_by_label("Base URL").fill(provider.base_url)
    button(page, "Connect").click()
    page.get_by_label("Filter the models").fill("-27")
    page.get_by_role("checkbox").check()
    button(page, "Offer these models").click()

    expect(step(page)).to_have_text("3First answer")
    expect(toast(page)).to_contain_text("is connected")
    ask(until_live(page), "Hello")
    expect(answer(page)).to_have_text("Done.")
    expect(step(page)).to_have_count(0)
    assert provider.requests[-1]["model"] == "model-27"


@pytest.mark.parametrize("site", ["hosted"], indirect=True)
def test_an_admins_open_page_shows_a_call_that_ran_unasked(site, page_for, monkeypatch):
    page = page_for("admin", "/rules/")
    monkeypatch.setattr(site.provider, "ignore_approvals", True)
    site.provider.script(Use(refund))
    site.person("support").ask()
    expect(page.locator(".alerts")).to_contain_text("ran a tool without approval")
    settings = link(page, "allow them again").get_attribute("href")
    button(page, "Acknowledge").click()
    expect(page.locator(".alerts .callout")).to_have_count(0)

    page.goto(settings)
    page.get_by_label("Give it hosted servers again").check()
    button(page, "Save").click()
    expect(page.locator(".field-hosted_servers")).to_have_text("Yes")
