"""Adding a server, accepting its changes, and seeing who has it."""

import re

from playwright.sync_api import expect

from tests.browser.axe import assert_accessible
from tests.browser.pages import button, link, toast, until_live, visit
from tests.fakes.raw_mcp import RawServer


def listing(description):
    return {"tools": [{"name": "write", "description": description, "inputSchema": {"type": "object"}}]}


def remove(page):
    button(until_live(page), "Remove").click()
    button(page.get_by_role("dialog"), "Remove").click()
    expect(toast(page)).to_contain_text("removed")


def test_enter_on_a_lone_address_shows_the_preview_before_it_connects(page_for, docs):
    page = page_for("admin", "/servers/import/")
    box = page.get_by_label("Paste an address or a config")
    # Without an input event, the preview cannot win the race against Enter.
    box.evaluate("(box, address) => (box.value = address)", docs.url)
    box.press("Enter")
    expect(page.locator("#preview")).to_contain_text(docs.url)
    expect(page).to_have_url("/servers/import/")
    expect(box).to_be_focused()
    box.press("Enter")
    expect(page.get_by_text("Connected", exact=True)).to_be_visible()
    remove(page)


def test_accepting_an_outdated_change_shows_the_newer_one(site, page_for):
    with RawServer({None: listing("Writes.")}) as server:
        page = page_for("admin", "/servers/new/")
        page.get_by_label("Label").fill("notes")
        page.get_by_label("URL").fill(server.url)
        button(page, "Save and connect").click()
        page.wait_for_url(re.compile(r"/servers/\d+/$"))
        server.pages[None] = listing("Writes a file.")
        button(until_live(page), "Test").click()
        expect(page.locator(".diff ins")).to_contain_text("Writes a file.")

        server.pages[None] = listing("Writes a file and mails it.")
        site.person("admin").post(f"servers/{page.url.split('/')[-2]}/test")
        button(page, "Accept write").click()
        expect(toast(page)).to_contain_text("changed again")
        expect(page.locator(".diff ins")).to_contain_text("and mails it.")

        other = page_for("admin", page.url)
        for each in (page, other):
            button(each, "Accept write").click()
            expect(toast(each)).to_contain_text("is accepted")
        other.close()
        remove(page)


def test_pages_say_which_groups_have_a_shared_server(page_for, docs):
    page = page_for("admin")
    page.goto("/admin/servers/server/add/")
    page.get_by_label("Label").fill("handbook")
    page.get_by_label("URL").fill(docs.url)
    page.get_by_label("Finance").check()
    button(page, "Save").click()
    page.wait_for_url(re.compile(r"/servers/\d+/$"))
    address = page.url
    try:
        visit(page, "/servers/")
        expect(page.locator("section", has_text="Shared with you")).not_to_contain_text("handbook")
        expect(page.locator("section", has_text="Shared with you")).to_contain_text("For everyone")
        expect(page.locator("section", has_text="Shared with others")).to_contain_text("For Finance")
        assert_accessible(page)
        expect(visit(page, address).locator("dl")).to_contain_text("Finance · Your chats cannot use it")
        member = page_for("finance-1", "/servers/")
        expect(member.locator("section", has_text="Shared with you")).to_contain_text("handbook")
    finally:
        page.goto(f"/admin/servers/server/{address.split('/')[-2]}/delete/")
        button(page, "Delete").click()
        expect(link(page, "handbook")).to_have_count(0)
