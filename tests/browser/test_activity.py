"""The activity page and its downloads, from the real server."""

import csv

from playwright.sync_api import expect

from tests.browser.pages import PHONE, button, link
from tests.browser.test_pages import TOO_WIDE
from tests.fakes.provider import Say, Tool, Use
from tests.people import REFUND


def test_an_admin_finds_a_call_exports_it_and_checks_its_receipt(site, page_for):
    site.provider.script(Use(Tool("store", "refund_order", {**REFUND, "reason": "parcel-8841" * 30})), Say("Done."))
    chat = site.person("support").ask()
    site.person("finance-1").approve(chat["calls"][0])
    site.person("support").wait(chat)
    page = page_for("admin", "/activity/", **PHONE)

    def download(name):
        with page.expect_download() as started:
            link(page, name).click()
        return started.value.path()

    page.get_by_role("searchbox").fill("parcel-8841")
    page.get_by_text("Filter", exact=True).click()
    page.get_by_label("Decided by").fill("finance-1")
    button(page, "Apply").click()
    expect(page.get_by_text("1 call, newest first")).to_be_visible()
    assert not page.evaluate(TOO_WIDE)
    button(page, "Export").click()
    [row] = csv.DictReader(download("CSV").read_text("utf-8-sig").splitlines())
    assert (row["id"], row["approved_by"]) == (chat["calls"][0]["id"], "finance-1")

    page.keyboard.press("Escape")
    page.get_by_role("link", name="Refund order store").click()
    expect(page.get_by_text("finance-1 approved")).to_be_visible()
    assert not page.evaluate(TOO_WIDE)
    checked = site.product.run("audit", "check", download("Download receipt"), "--key", download("Public key"))
    assert f"{row['id']} (succeeded)" in checked.stdout

    page.goto("/activity/log/")
    expect(page.get_by_text("The chain is whole")).to_be_visible()
    assert not page.evaluate(TOO_WIDE)
