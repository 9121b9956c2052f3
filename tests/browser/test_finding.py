"""Finding a chat, and keeping one's place in it."""

import pytest
from playwright.sync_api import expect

from tests.browser.pages import PHONE, button, link, send, until_idle, until_in_chat, until_live, visit
from tests.fakes.provider import Say

FILLER = "Nothing of note was on this shelf.\n\n" * 40


def search(page, words):
    page.get_by_role("searchbox", name="Search", exact=True).fill(words)
    page.keyboard.press("Enter")
    page.wait_for_url("**/chats/?*q=*")


def marked(page):
    return page.evaluate("[...CSS.highlights.get('found')].map(String)")


@pytest.fixture
def person(site):
    person = site.person("finance-2")
    yield person
    for chat in person.get("conversations?limit=500")["items"]:
        person.request("DELETE", f"conversations/{chat['id']}", None)


def share(person, chat):
    person.post(f"conversations/{chat['id']}/shares", user="support").raise_for_status()


def test_words_far_apart_find_their_chat(site, person, page_for):
    site.provider.script(Say(chunks=["Walnut ", "shelf " * 4000, "quince"]))
    person.ask("Stocktake")
    page = page_for("finance-2", "/chats/")
    search(page, "walnut quince")
    expect(page.locator(".chat-row")).to_contain_text(["Stocktake"])


def test_a_long_chat_opens_at_the_match_and_steps_to_a_version_in_place(site, person, page_for):
    site.provider.script(Say("Quince."), Say(chunks=[FILLER, "The **Crème** is by the quinces.\n\n", FILLER]))
    chat = person.ask("Stocktake", servers=[])
    for number in range(2, 24):
        person.say(chat, f"Aisle {number}")
    share(person, chat)
    for page in (page_for("support", **PHONE), page_for("finance-2")):
        page.keyboard.press("Control+k")
        page.keyboard.type("creme quince")
        page.keyboard.press("Enter")
        expect(page.locator(".prose").get_by_text("is by the quinces")).to_be_in_viewport()
        assert marked(until_live(page)) == ["Crème", "quince"]

    button(page, "Regenerate").first.click()
    expect(page.locator(".bubble")).to_have_text(["Stocktake"])
    until_idle(page)
    before = button(page, "Previous version").bounding_box()
    button(page, "Previous version").press("Enter")
    expect(page.locator(".bubble")).to_have_count(23)
    expect(button(page, "Previous version")).to_be_focused()
    assert button(page, "Previous version").bounding_box() == pytest.approx(before, abs=4)


def test_the_search_under_shared_with_you_finds_what_is_shared(site, person, page_for):
    share(person, person.ask("Medlar harvest"))
    person.ask("Medlar prices")
    site.person("support").ask("Medlar jam")
    page = page_for("support", "/chats/?tab=shared")
    search(page, "medlar")
    expect(page.locator(".chat-row .hit > .clip")).to_have_text(["Medlar harvest"])
    link(page, "All").click()
    expect(page.locator(".chat-row .hit > .clip")).to_have_text(["Medlar jam", "Medlar harvest"])
    page.locator(".chat-row a").last.click()
    expect(page.get_by_text("Shared with you by finance-2")).to_be_visible()


def test_a_reader_can_use_the_owners_address(person, support):
    share(person, chat := person.ask("Harvest"))
    support.goto(f"/chats/{chat['id']}/")
    expect(support.locator(".bubble")).to_have_text("Harvest")


def test_a_reader_sees_a_new_title(person, support):
    share(person, chat := person.ask("Harvest"))
    visit(support, f"/shared/{chat['id']}/")
    person.request("PATCH", f"conversations/{chat['id']}", {"title": "Autumn harvest"})
    expect(support.get_by_role("heading", level=1)).to_have_text("Autumn harvest")
    expect(support).to_have_title("Autumn harvest · Sayso")


def test_an_assistants_chat_gets_a_title(site, person, page_for):
    assistant = person.post("assistants", name="Depot desk").json()
    page = page_for("finance-2", "/assistants/")
    button(page, "Start a chat with Depot desk").click()
    until_in_chat(page)
    person.request("DELETE", f"assistants/{assistant['id']}", None)
    site.provider.titles.append(Say("Crates in the north"))
    send(page, "How many crates are left in the north depot?")
    expect(page.get_by_role("heading", level=1)).to_have_text("Crates in the north")


def test_an_archived_chat_says_so(person, page_for):
    page = page_for("finance-2", f"/chats/{person.ask('Harvest')['id']}/")
    button(page, "Chat options").click()
    button(page, "Archive").click()
    note = page.locator(".callout", has_text="This chat is archived")
    button(note, "Unarchive").click()
    expect(note).to_have_count(0)
    expect(link(page.locator("#history"), "Harvest")).to_be_visible()


def test_a_phone_held_sideways_lists_chats_and_keeps_its_place_among_them(person, page_for):
    for _ in range(8):
        person.post("conversations")
    page = page_for("finance-2", **PHONE | {"viewport": {"width": 844, "height": 340}})
    chats = page.locator("#history a")
    expect(chats.nth(1)).to_be_in_viewport(ratio=1)
    expect(page.locator(".account")).to_be_in_viewport(ratio=1)

    page.set_viewport_size({"width": 667, "height": 320})
    button(page, "Menu").click()
    expect(chats.first).to_be_in_viewport(ratio=1)
    chats.last.click()
    button(until_in_chat(page), "Menu").click()
    expect(chats.last).to_be_in_viewport()


def test_back_returns_to_the_place_in_a_chat_and_in_the_list_of_chats(site, person, page_for):
    site.provider.script(Say(chunks=[FILLER, "Halfway.\n\n", FILLER]))
    person.ask("Stocktake", servers=[])
    for _ in range(55):
        person.post("conversations")
    page = page_for("finance-2", "/chats/", **PHONE)
    page.locator(".chat-row").last.scroll_into_view_if_needed()
    row = page.locator(".chat-row a", has_text="Stocktake")
    row.click()
    until_in_chat(page).get_by_text("Halfway.", exact=True).scroll_into_view_if_needed()
    expect(button(page, "Jump to the end")).to_be_visible()
    visit(page, "/rules/").go_back()
    expect(until_live(page).get_by_text("Halfway.", exact=True)).to_be_in_viewport()
    page.go_back()
    expect(row).to_be_in_viewport()
