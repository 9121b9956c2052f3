"""Unsent text leaves the browser with its chat, or with its writer."""

import pytest
from playwright.sync_api import expect

from tests.browser.pages import ask, button, composer, until_idle, until_live, visit
from tests.people import PASSWORD, eventually


def kept(page):
    """Read from a page without scripts, since the page itself may be reloading."""
    probe = page.context.new_page()
    probe.goto("/healthz")
    found = probe.evaluate("JSON.stringify(localStorage)")
    probe.close()
    return found


def write_drafts(page):
    composer(page).fill("for a new chat")
    other = visit(page.context.new_page(), "/")
    ask(other, "Hello")
    composer(page).fill("for a new chat, still")
    page.close()
    until_idle(other)
    composer(other).fill("secret reply")
    other.locator("[data-edit]").dispatch_event("click")
    other.locator(".editor textarea").fill("secret edit")
    assert kept(other).count("secret") == 2
    return other


@pytest.mark.parametrize("way", ["page", "api", "api, while on another page"])
def test_a_deleted_chats_drafts_go_and_others_stay(site, support, browsers, way):
    browsers.expect_error("404|WebSocket")
    page = write_drafts(support)
    path = f"conversations/{page.url.split('/')[-2]}"
    if way == "page":
        button(page, "Chat options").click()
        button(page, "Delete").click()
        button(page.get_by_role("dialog"), "Delete").click()
    else:
        if way != "api":
            visit(page, "/rules/")
        site.person("support").request("DELETE", path, None)
    eventually(lambda: "secret" not in kept(page))
    assert "for a new chat" in kept(page)


def test_drafts_outlast_a_session_but_not_their_writer(site, page_for, browsers):
    browsers.expect_error("WebSocket")
    site.product.apply({"users": [{"username": "leaver", "password": PASSWORD}]})
    page = write_drafts(until_live(page_for("leaver")))
    page.context.clear_cookies()
    with page.expect_response("**/drafts/?*"):
        page.goto("/accounts/login/")
    assert kept(page).count("secret") == 2

    admin = page_for("admin")
    admin.goto(f"/admin/accounts/user/{page.evaluate('parseInt(localStorage[`sayso-writer`])')}/delete/")
    admin.locator("#content [type=submit]").click()
    expect(admin.get_by_text("deleted successfully")).to_be_visible()
    page.reload()
    eventually(lambda: kept(page) == "{}")


def test_a_tab_that_was_left_open_keeps_no_draft_after_a_sign_out(page_for, browsers):
    browsers.expect_error("401|403|404|WebSocket")
    page = page_for("finance-1", "/")
    other = visit(page.context.new_page(), "/rules/")
    composer(page).fill("secret words")
    button(page, "Chat settings").click()
    page.get_by_role("textbox", name="Instructions").fill("secret instructions")
    button(other, "finance-1").click()
    button(other, "Sign out").click()
    expect(button(page, "Sign in")).to_be_visible()
    assert "secret" not in kept(page)
