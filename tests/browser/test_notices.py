import pytest
from playwright.sync_api import expect

from tests.browser.pages import reload, second_tab, visit, waiting_count
from tests.fakes.provider import Use
from tests.people import refund

pytestmark = pytest.mark.usefixtures("whole_chromium")  # The headless shell refuses every notification.

# Headless Chromium has no desktop to show them on, so each one that a page makes is also noted, for all its tabs.
NOTE = """
window.Notification = class extends Notification {
  constructor(title, options) {
    super(title, options);
    window.latest = this;
    localStorage.setItem(`made ${crypto.randomUUID()}`, `${title}\\n${options.body}`);
  }
};
"""
MADE = "Object.entries(localStorage).filter(([key]) => key.startsWith('made ')).map(([, text]) => text)"


def switch(page, on):
    with page.expect_response("**/notices/choose/"):
        page.get_by_label("Browser notifications").set_checked(on)


def test_a_reviewer_who_opts_in_gets_one_notification_across_tabs_and_it_opens_the_call(site, page_for):
    page = page_for("finance-2", "/notices/", permissions=["notifications"])
    page.context.add_init_script(NOTE)
    expect(reload(page).get_by_text("They need an open Sayso tab")).to_be_visible()
    tabs = [page, visit(second_tab(page), "/approvals/")]

    def propose(count):
        site.provider.script(Use(refund))
        [call] = site.person("support").ask()["calls"]
        for tab in tabs:
            expect(waiting_count(tab)).to_contain_text(str(count))
        return call

    propose(1)
    switch(page, True)
    call = propose(2)
    page.wait_for_function(f"() => {MADE}.length")
    [maker] = [tab for tab in tabs if tab.evaluate("Boolean(window.latest)")]
    with page.context.expect_page() as opened:
        maker.evaluate("latest.dispatchEvent(new Event('click'))")
    opened.value.wait_for_url(f"**/calls/{call['id']}/")

    for tab in tabs:
        reload(tab)
    expect(page.get_by_label("Browser notifications")).to_be_checked()
    switch(page, False)
    propose(3)
    [made] = page.evaluate(MADE)
    assert made.startswith("Needs approval: Refund order\nsupport asked for refund_order on store.")
    assert site.ledger.calls == []


def test_the_page_says_when_this_browser_does_not_allow_them(page_for):
    page = page_for("outsider", "/notices/", permissions=[])
    switch(page, True)
    expect(page.locator("#browser-problem")).to_contain_text("This browser")
    expect(page.get_by_text("Sayso has no mail server.")).to_be_visible()
    switch(page, False)
    expect(page.locator("#browser-problem")).to_be_hidden()
