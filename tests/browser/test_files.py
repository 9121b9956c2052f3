"""A file that was refused, or whose encoding was guessed, before the message goes."""

from playwright.sync_api import expect

from tests.browser.axe import assert_accessible
from tests.browser.pages import PHONE, button, composer, toast, until_idle, until_in_chat
from tests.browser.test_attachments import chips, choose
from tests.browser.test_pages import TOO_WIDE

COUNT_LOADS = """navigation.addEventListener("navigate", ({ destination }) => {
    if (!destination.sameDocument) sessionStorage.loads = Number(sessionStorage.loads ?? 0) + 1;
})"""


def test_on_a_phone_a_refused_file_is_in_view_and_holds_the_message_until_it_is_removed(site, page_for, browsers):
    browsers.expect_error("422")
    page = page_for("support", "/", **PHONE)
    choose(page, {**{f"notes-of-the-meeting-{number}.txt": b"Notes" for number in range(7)}, "empty.txt": b""})
    expect(chips(page)).to_have_count(7)
    refusal = page.get_by_text("“empty.txt” is empty.")
    expect(refusal).to_be_in_viewport(ratio=0.9)

    chips(page).last.scroll_into_view_if_needed()
    composer(page).fill("Sum these up")
    button(page, "Send").click()
    expect(toast(page)).to_contain_text("a file was refused")
    expect(refusal).to_be_in_viewport(ratio=0.9)
    expect(composer(page)).to_have_value("Sum these up")
    assert site.provider.requests == []

    button(page, "Remove empty.txt").click()
    page.evaluate(COUNT_LOADS)
    button(page, "Send").click()
    until_idle(until_in_chat(page))
    assert page.evaluate("sessionStorage.loads") == "1", "a second load would break off the first"
    expect(page.locator(".sent > *")).to_have_count(7)


def test_a_guessed_encoding_shows_its_lines_and_can_be_changed_before_sending(site, page_for, browsers):
    browsers.expect_error("422")
    page = page_for("support", "/", **PHONE)
    choose(page, {"sales.csv": "item;city\nCafé crème <b>;Zürich\n".encode("mac-roman")})
    sample, encodings = page.locator("#drafts samp"), page.get_by_label("choose another encoding")
    expect(sample).to_contain_text("me <b>;Z")
    expect(chips(page)).to_contain_text("guessed")
    assert_accessible(page)
    assert not page.evaluate(TOO_WIDE)

    encodings.select_option("utf-8")
    expect(sample).to_contain_text("Line 2 of “sales.csv” is not in the encoding utf-8")
    button(page, "Send").click()
    expect(toast(page)).to_contain_text("a file was refused")

    encodings.select_option(label="Western European (Mac Roman)")
    expect(sample).to_have_text("Café crème <b>;Zürich")
    expect(chips(page)).not_to_contain_text("guessed")
    button(page, "Send").click()
    until_idle(until_in_chat(page))
    assert "Café crème" in site.told()
