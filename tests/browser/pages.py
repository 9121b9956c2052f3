"""What a person does on a page, and where they look."""

import difflib
import re

import pytest
from playwright.sync_api import expect

from tests.people import PASSWORD

in_both_modes = pytest.mark.parametrize("site", ["direct", "hosted"], indirect=True)
APPROVE = re.compile("^Approve( and run)?$")
PHONE = {"viewport": {"width": 390, "height": 700}, "has_touch": True, "is_mobile": True}


def until_live(page):
    """Once its socket has spoken, whatever changes on the page was pushed to it."""
    expect(page.locator("html")).to_have_attribute("data-live", "yes")
    return page


def visit(page, path):
    page.goto(path)
    return until_live(page)


def reload(page):
    page.reload()
    return until_live(page)


def second_tab(page):
    return visit(page.context.new_page(), page.url)


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def link(within, name):
    return within.get_by_role("link", name=name, exact=True)


def sign_in(page, username, password=PASSWORD):
    page.get_by_label("Username").fill(username)
    page.get_by_label("Password").fill(password)
    button(page, "Sign in").click()


def composer(page):
    return page.get_by_label("Message", exact=True)


def send(page, text):
    expect(page.locator("dialog:modal")).to_have_count(0)  # Playwright would type behind one that is still saving
    composer(page).fill(text)
    composer(page).press("Enter")


def until_in_chat(page):
    page.wait_for_url(re.compile(r"/chats/[0-9a-f-]{36}/$"))
    return until_live(page)


def ask(page, text="Refund order 1042"):
    """Starts a chat from the new-chat page."""
    send(page, text)
    until_in_chat(page)


def until_idle(page):
    expect(page.locator("#thread [aria-busy]")).to_have_count(0)
    expect(button(page, "Send")).to_be_visible()


def answer(page):
    return page.locator(".prose").last


def card(page):
    """The calls in a chat that need a person."""
    return page.locator("article.card")


def line(page):
    """The calls that are folded to one line."""
    return page.locator(".line > summary")


def review(page):
    """The call that is open in the queue."""
    return page.locator(".review")


def waiting_count(page):
    return page.locator("#waiting-count")


def toast(page):
    return page.locator(".toast")


def assert_same_after_reload(page):
    expect(page.locator("button[value=approve][aria-disabled]")).to_have_count(0)  # as just after a preview arrives
    earlier, before = None, _outline(page)
    while before != earlier:  # an update that was read while a change committed is followed by another
        page.wait_for_timeout(200)
        earlier, before = before, _outline(page)
    changes = list(difflib.unified_diff(before, _outline(reload(page)), "live", "reloaded", lineterm=""))
    assert not changes, "\n".join(changes)


def _outline(page):
    # Times move on by themselves.
    return re.sub(r"under a minute|\d+ (min|h)\b", "some time", page.locator("body").aria_snapshot()).splitlines()
