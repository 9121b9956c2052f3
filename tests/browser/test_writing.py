"""The composer: sending once, drafts and keys."""

from playwright.sync_api import expect

from tests.browser.pages import (
    answer,
    ask,
    button,
    composer,
    reload,
    second_tab,
    send,
    sign_in,
    toast,
    until_idle,
    until_in_chat,
    until_live,
    visit,
)
from tests.fakes.provider import Say


def test_a_message_shows_before_the_server_has_it_and_then_only_once(site, support):
    site.provider.script(Say("One."), Say("Two."))
    ask(support, "First")
    until_idle(support)
    held = []
    support.route("**/messages/", lambda route: held.append(route))
    send(support, "Second")
    composer(support).press("Enter")
    expect(support.locator(".bubble")).to_have_text(["First", "Second"])
    expect(composer(support)).to_be_empty()
    composer(support).fill("Third")

    (request,) = held
    request.continue_()
    expect(answer(support)).to_have_text("Two.")
    expect(support.locator(".bubble")).to_have_text(["First", "Second"])
    expect(composer(reload(support))).to_have_value("Third")


def test_sending_again_after_a_lost_reply_makes_one_message(site, support, browsers):
    browsers.expect_error("ERR_FAILED|Failed to fetch")

    def lose_the_reply(route):
        route.fetch()
        route.abort()

    support.route("**/chats/start/", lose_the_reply, times=1)
    support.route("**/drafts/?key=*", lambda route: route.abort())
    send(support, "Only once, please")
    expect(toast(support)).to_contain_text("did not answer")
    expect(composer(support)).to_have_value("Only once, please")
    composer(reload(support)).press("Enter")
    until_idle(until_in_chat(support))
    found = site.person("support").get("conversations?q=please")["items"]
    assert [chat["id"] for chat in found] == [support.url.split("/")[-2]]


def test_each_chat_keeps_its_draft_and_the_composer_grows_with_it(support):
    ask(support)
    chat, height = support.url, composer(support).bounding_box()["height"]
    composer(support).fill("One\ntwo\nthree")
    assert composer(support).bounding_box()["height"] > height + 30
    expect(composer(second_tab(support))).to_have_value("One\ntwo\nthree")
    expect(composer(visit(support, "/"))).to_be_empty()
    expect(composer(visit(support, chat))).to_have_value("One\ntwo\nthree")


def test_a_draft_outlives_an_expired_sign_in_but_not_the_next_persons(support, browsers):
    browsers.expect_error("401|403|WebSocket")
    support.context.clear_cookies(name="sayso_session")
    send(support, "Private words")
    sign_in(support, "support")
    expect(composer(support)).to_have_value("Private words")

    until_live(support).context.clear_cookies(name="sayso_session")
    support.reload()
    sign_in(support, "outsider")
    expect(composer(until_live(support))).to_be_empty()
    assert "Private" not in support.evaluate("JSON.stringify([{...localStorage}, {...sessionStorage}])")

    composer(support).fill("Private too")
    support.locator(".account").click()
    button(support, "Sign out").click()
    expect(button(support, "Sign in")).to_be_visible()
    assert "Private" not in support.evaluate("JSON.stringify({...localStorage})")


def test_keys_stop_copy_edit_and_show_the_help_sheet(site, support):
    site.provider.script(Say("One two three", hold=site.gate(after=2)))
    ask(support, "Count")
    expect(answer(support)).to_have_text("One two")
    support.keyboard.press("Control+.")
    until_idle(support)
    support.keyboard.press("ArrowUp")
    expect(support.get_by_role("textbox", name="Your words")).to_be_focused()
    support.keyboard.press("Escape")
    support.keyboard.press("?")
    expect(support.get_by_role("dialog", name="Keyboard shortcuts")).to_contain_text("Search chats")
    for keys in ("Escape", "Control+;", "Shift+Escape", "Control+v", "?"):
        support.keyboard.press(keys)
    expect(composer(support)).to_have_value("One two?")
    support.keyboard.press("Control+Shift+O")
    expect(support.get_by_text("What needs doing?")).to_be_visible()
