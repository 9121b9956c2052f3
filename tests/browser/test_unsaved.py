"""A control shows what is stored, also when saving it fails."""

import pytest
from playwright.sync_api import expect

from tests.browser.pages import ask, button, composer, send, toast, until_idle, until_in_chat, visit
from tests.people import eventually


def switch(page, name="store"):
    return page.get_by_role("switch", name=name, include_hidden=True)


def flip(page, name="store"):
    page.locator("#servers-button").click()
    switch(page, name).click()
    page.keyboard.press("Escape")


def stored(site, page):
    return site.person("support").look({"id": page.url.split("/")[-2]})


@pytest.fixture
def chat(support, browsers):
    browsers.expect_error("422|ERR_FAILED")
    ask(support, "Hello")
    until_idle(support)
    return support


def test_a_bad_temperature_keeps_the_dialog_open_and_holds_nothing_else_back(site, chat):
    temperature = chat.get_by_label("Temperature")
    button(chat, "Chat settings").click()
    temperature.fill("7")
    chat.get_by_role("textbox", name="Instructions").fill("Be brief.")
    expect(chat.get_by_role("dialog").get_by_role("alert")).to_contain_text("less than or equal to 2")
    button(chat, "Done").click()
    expect(temperature).to_be_focused()
    expect(temperature).to_have_value("7")
    assert stored(site, chat)["instructions"] == "Be brief."

    button(chat, "Discard what is not saved").click()
    expect(temperature).to_have_value("")
    flip(chat)
    send(chat, "Again")
    eventually(lambda: len(site.provider.requests) == 2)
    assert "tools" not in site.provider.requests[-1]


def test_a_new_chat_checks_its_settings_in_the_dialog(site, support, browsers):
    browsers.expect_error("422")
    flip(support)
    button(support, "Chat settings").click()
    support.get_by_label("Temperature").fill("7")
    support.keyboard.press("Escape")
    expect(support.get_by_role("dialog").get_by_role("alert")).to_contain_text("Temperature")
    support.get_by_label("Temperature").fill("0,7")
    button(support, "Done").click()
    expect(support.get_by_role("dialog")).to_have_count(0)
    send(support, "Hello")
    until_idle(until_in_chat(support))
    assert (site.provider.requests[-1]["temperature"], "tools" in site.provider.requests[-1]) == (0.7, False)


def test_a_lost_request_puts_controls_back_holds_the_message_and_keeps_typed_text(site, chat):
    held = []
    chat.route("**/settings/", lambda route: held.append(route))
    flip(chat)
    send(chat, "Without tools")
    eventually(lambda: chat.wait_for_timeout(20) or held)[0].abort()
    expect(toast(chat)).to_contain_text("not saved")
    expect(switch(chat)).to_be_checked()
    expect(composer(chat)).to_have_value("Without tools")
    assert len(site.provider.requests) == 1

    chat.route("**/settings/", lambda route: route.abort())
    model = chat.get_by_label("Model", exact=True)
    before = model.input_value()
    model.select_option(label="gpt-5")
    expect(model).to_have_value(before)
    button(chat, "Chat settings").click()
    instructions = chat.get_by_role("textbox", name="Instructions")
    instructions.fill("Be brief.")
    button(chat, "Done").click()
    expect(instructions).to_be_focused()  # Done has tried again by now. The alert alone comes before that.
    expect(chat.get_by_role("dialog").get_by_role("alert")).to_contain_text("not saved")
    chat.unroute("**/settings/")
    button(chat, "Done").click()
    expect(chat.get_by_role("dialog")).to_have_count(0)
    assert stored(site, chat)["instructions"] == "Be brief."


def test_a_tab_without_its_socket_does_not_switch_a_server_back_on(site, chat):
    old = chat.context.new_page()
    old.route_web_socket("**/live/**", lambda socket: None)
    old.goto(chat.url)
    flip(chat)
    eventually(lambda: stored(site, chat)["servers"] == [])
    flip(old, "Web search")
    eventually(lambda: old.wait_for_timeout(20) or stored(site, chat)["options"].get("web_search"))
    expect(switch(old, "Web search")).to_be_checked()
    assert stored(site, chat)["servers"] == []


@pytest.mark.parametrize(
    ("username", "path", "name", "route"),
    [("outsider", "/notices/", "Email", "**/choose/"), ("admin", "/servers/1/", "Use Whoami", "**/switch/")],
)
def test_a_switch_shows_what_is_stored_whether_its_request_or_its_reply_is_lost(
    site, page_for, browsers, username, path, name, route
):
    browsers.expect_error("ERR_FAILED|Failed to fetch")
    site.person("support").ask("Hello")  # lists the tools
    page = page_for(username, path)
    control = switch(page, name)
    page.route(route, lambda request: request.abort())
    control.click()
    expect(toast(page)).to_contain_text("did not answer")
    expect(control).to_be_checked()

    page.route(route, lambda request: (request.fetch(), request.abort()))
    control.click()
    expect(control).not_to_have_attribute("checked", "")
    expect(control).not_to_be_checked()
    page.unroute(route)
    with page.expect_response(route):
        control.click()
    expect(switch(visit(page, path), name)).to_be_checked()
