"""Writing a message, and looking after chats."""

from playwright.sync_api import expect

from tests.browser.pages import (
    answer,
    ask,
    assert_same_after_reload,
    button,
    composer,
    link,
    reload,
    second_tab,
    send,
    toast,
    until_idle,
    until_in_chat,
    visit,
)
from tests.fakes.provider import Say


def choose(page, option):
    button(page, "Chat options").click()
    button(page, option).click()
    return page.get_by_role("dialog")


def test_an_enter_that_confirms_ime_text_or_has_shift_does_not_send(support):
    composer(support).fill("にほん")
    composer(support).dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    composer(support).dispatch_event("keydown", {"key": "Enter", "isComposing": False, "keyCode": 229})
    composer(support).press("Shift+Enter")
    support.keyboard.insert_text("語")
    composer(support).press("Enter")
    until_in_chat(support)
    assert support.locator(".bubble").all_inner_texts() == ["にほん\n語"]


def test_a_refused_message_keeps_its_draft_also_over_a_reload(site, support, browsers):
    browsers.expect_error("409")
    gate = site.gate(after=1)
    site.provider.script(Say("Still talking.", hold=gate), Say("Heard you."))
    ask(support)
    send(support, "Too soon")
    expect(toast(support)).to_contain_text("still coming")
    expect(composer(support)).to_have_value("Too soon")
    expect(composer(reload(support))).to_have_value("Too soon")

    gate.release()
    until_idle(support)
    button(support, "Send").click()
    expect(answer(support)).to_have_text("Heard you.")
    expect(composer(support)).to_be_empty()


def test_a_first_message_leaves_no_draft_in_the_next_new_chat(support):
    ask(support)
    expect(composer(visit(support, "/"))).to_be_empty()


def test_a_chat_is_renamed_in_every_tab_and_found_by_its_new_name(support):
    ask(support)
    other = second_tab(support)
    dialog = choose(support, "Rename")
    dialog.get_by_label("Title").fill("Soaked <parcel>")
    button(dialog, "Save").click()
    for tab in (support, other):
        expect(tab.get_by_role("heading", level=1)).to_have_text("Soaked <parcel>")
        expect(link(tab, "Soaked <parcel>")).to_be_visible()
        expect(tab).to_have_title("Soaked <parcel> · Sayso")
    expect(choose(other, "Rename").get_by_label("Title")).to_have_value("Soaked <parcel>")

    link(support, "Search").click()
    support.get_by_role("combobox", name="Search your chats").fill("soaked")
    expect(support.locator("#hits .row")).to_contain_text(["Soaked <parcel>"])


def test_a_deleted_chat_goes_from_the_list_and_from_other_tabs(support, browsers):
    browsers.expect_error("404")
    ask(support, "Short-lived")
    other = second_tab(support)
    button(choose(support, "Delete"), "Delete").click()
    expect(support.get_by_text("What needs doing?")).to_be_visible()
    expect(link(support, "Short-lived")).to_have_count(0)
    expect(other.get_by_text("Nothing here")).to_be_visible()


def change_settings(page):
    page.get_by_label("Model", exact=True).select_option(label="gpt-5")
    page.get_by_title("Choose servers").click()
    page.get_by_role("switch", name="store").uncheck()
    page.keyboard.press("Escape")
    button(page, "Chat settings").click()
    page.get_by_role("textbox", name="Instructions").fill("Answer in French.")
    button(page, "Done").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(page.get_by_title("Choose servers")).to_have_text("No tools")


def assert_settings_reached(provider):
    request = provider.requests[-1]
    assert (request["model"], request.get("tools", [])) == ("gpt-5", [])
    assert "Answer in French." in request["instructions"]


def test_a_new_chat_starts_with_the_chosen_model_servers_and_instructions(site, support):
    change_settings(support)
    ask(support)
    expect(answer(support)).to_have_text("Done.")
    assert_settings_reached(site.provider)


def test_settings_changed_in_a_chat_show_in_other_tabs_and_hold_for_the_next_message(site, support):
    site.provider.script(Say("Hello."), Say("Bonjour."))
    ask(support)
    expect(answer(support)).to_have_text("Hello.")
    other = second_tab(support)
    change_settings(support)
    expect(other.locator("#instructions")).to_have_value("Answer in French.")
    send(other, "Again")
    expect(answer(support)).to_have_text("Bonjour.")
    assert_settings_reached(site.provider)
    for tab in (support, other):
        until_idle(tab)
        assert_same_after_reload(tab)
