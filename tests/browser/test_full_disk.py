from playwright.sync_api import expect

from tests.browser.pages import answer, composer, send, toast
from tests.browser.site import running_site
from tests.fakes.provider import Say
from tests.operations.test_full_disk import full_disk


def test_the_page_says_so_and_keeps_the_draft(tmp_path, browsers, monkeypatch):
    monkeypatch.delenv("DATABASE_URL", raising=False)  # the limit would not reach PostgreSQL
    browsers.expect_error("507")
    with running_site(tmp_path, "direct") as site:
        page = browsers.signed_in(site, "support")
        with full_disk(site.product):
            send(page, "Where is order 1042?")
            expect(toast(page)).to_contain_text("disk is full")
            expect(composer(page)).to_have_value("Where is order 1042?")
            page.locator("input[type=file]").set_input_files(
                {"name": "notes.txt", "mimeType": "text/plain", "buffer": b"a" * 500_000}
            )
            expect(page.locator("form").get_by_text("disk is full")).to_be_visible()
        page.reload()
        expect(composer(page)).to_have_value("Where is order 1042?")
        site.provider.script(Say("On its way."))
        send(page, "Where is order 1042?")
        expect(answer(page)).to_contain_text("On its way.")
        page.close()
