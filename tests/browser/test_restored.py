"""A call that came back with a restore."""

import pytest
from playwright.sync_api import expect

from tests.browser.pages import APPROVE, answer, card, review, visit
from tests.browser.site import running_site
from tests.fakes.provider import Say, Use
from tests.people import refund


@pytest.mark.timeout(300)
def test_the_card_and_the_queue_say_that_it_may_have_run_and_an_admin_ends_the_hold(tmp_path, browsers):
    with running_site(tmp_path, "direct") as site:
        product = site.product
        site.provider.script(Use(refund), Say("Refunded."))
        chat = site.person("support").ask()
        product.run("backup", tmp_path / "sayso.backup")
        product.stop()
        product.env |= {"SAYSO_DATA_DIR": str(tmp_path / "restored"), "DATABASE_URL": ""}
        product.run("restore", tmp_path / "sayso.backup")
        product.start()

        support = browsers.signed_in(site, "support", f"/chats/{chat['id']}/")
        finance = visit(browsers.signed_in(site, "finance-1"), "/approvals/")
        for place in (card(support), review(finance), finance.locator(".queue-row")):
            expect(place).to_contain_text("May have run")
        expect(review(finance)).to_contain_text("Check in store before you approve it")
        admin = browsers.signed_in(site, "admin")
        admin.get_by_role("link", name="See what to check").click()
        expect(admin.get_by_role("link", name="To be decided")).to_contain_text("asked by support")
        other_tab = browsers.signed_in(site, "admin")
        admin.get_by_role("button", name="End the hold").click()
        expect(admin.get_by_role("heading", name="Sayso is not on hold")).to_be_visible()
        expect(other_tab.get_by_role("link", name="See what to check")).to_have_count(0)

        finance.get_by_role("button", name="Change").click()
        expect(finance.get_by_role("dialog")).to_contain_text("This call may have run as it is")
        finance.get_by_role("dialog").get_by_role("button", name="Cancel").click()
        assert site.ledger.count("refund_order") == 0
        finance.get_by_role("button", name=APPROVE).click()
        expect(answer(support)).to_have_text("Refunded.")
        assert site.ledger.count("refund_order") == 1
        for page in (support, finance, admin, other_tab):
            page.close()
