"""Versions of a turn, copying, and chats too long to load at once."""

from playwright.sync_api import expect

from tests.browser.pages import (
    APPROVE,
    answer,
    ask,
    assert_same_after_reload,
    button,
    card,
    composer,
    line,
    reload,
    second_tab,
    send,
    until_idle,
    visit,
)
from tests.fakes.provider import Say, Tool, Use
from tests.people import lookup, refund

echo = Tool("store", "echo", {"text": "hi"})


def bubbles(page):
    return page.locator(".bubble")


def editor(page):
    return page.get_by_role("textbox", name="Your words")


def pasted(page):
    composer(page).fill("")
    composer(page).press("Control+v")
    return composer(page).input_value()


def test_an_edit_is_a_version_that_every_tab_steps_between(site, support):
    site.provider.script(Say("One."), Say("Two."), Say("Three."))
    ask(support, "First")
    until_idle(support)
    send(support, "Second")
    expect(answer(support)).to_have_text("Two.")
    until_idle(support)
    other = second_tab(support)

    button(support, "Edit your words").first.click()
    editor(support).fill("First, but better")
    button(reload(support), "Edit your words").first.click()
    expect(editor(support)).to_have_value("First, but better")
    editor(support).press("Enter")
    for tab in (support, other):
        expect(tab.locator(".prose")).to_have_text(["Three."])
        expect(bubbles(tab)).to_have_text(["First, but better"])
    until_idle(support)

    button(support, "Previous version").press("Enter")
    expect(bubbles(other)).to_have_text(["First", "Second"])
    expect(support.get_by_role("group", name="Version 1 of 2")).to_be_visible()
    expect(button(support, "Previous version")).to_be_focused()
    button(support, "Next version").click()
    expect(answer(support)).to_have_text("Three.")
    button(support, "Previous version").click()
    button(support.locator(".turn", has_text="One."), "Edit your words").click()
    expect(editor(support)).to_have_value("First")
    editor(support).press("Escape")
    assert_same_after_reload(support)


def test_regenerating_a_write_needs_a_new_decision_and_says_that_the_first_still_happened(site, support):
    site.provider.script(Use(echo), Say("Said."), Use(echo))
    ask(support)
    button(support, APPROVE).click()
    expect(answer(support)).to_have_text("Said.")
    button(support, "Regenerate").click()
    expect(card(support)).to_contain_text("already ran in another version")
    expect(support.get_by_role("note")).to_contain_text("still happened")
    expect(support.get_by_role("note")).to_contain_text("Echo Ran store · text hi")
    assert site.ledger.count("echo") == 1
    until_idle(support)
    assert_same_after_reload(support)


def test_stepping_away_asks_before_it_withdraws_a_waiting_call(site, support, finance):
    site.provider.script(Say("No."), Use(refund))
    ask(support)
    button(support, "Regenerate").click()
    expect(finance.locator(".queue-row")).to_have_count(1)
    expect(card(support)).to_be_visible()
    button(support, "Previous version").click()
    button(support, "Keep waiting").click()
    button(support, "Previous version").click()
    button(support, "Withdraw and go on").click()
    expect(answer(support)).to_have_text("No.")
    expect(finance.locator(".queue-row")).to_have_count(0)


def test_a_message_an_answer_and_a_code_block_are_copied(site, support):
    text = 'Run **this**:\n\n```py\nif a < b:\n    print("é")\n```'
    site.provider.script(Say(text))
    ask(support, "How <now>?")
    until_idle(support)
    copies = {"Copy code": 'if a < b:\n    print("é")', "Copy the answer": text, "Copy your words": "How <now>?"}
    for name, copy in copies.items():
        button(support, name).click()
        assert pasted(support) == copy


def test_a_long_chat_loads_as_you_scroll_and_keeps_what_it_has_loaded(site, support):
    person = site.person("support")
    chat = person.ask("Message 1", servers=[])
    for number in range(2, 24):
        person.say(chat, f"Message {number}")
    visit(support, f"/chats/{chat['id']}/")
    expect(support.get_by_text("Message 23", exact=True)).to_be_in_viewport()
    expect(bubbles(support)).to_have_count(20)

    support.evaluate("document.getElementById('scroller').scrollTop = 0")
    expect(bubbles(support)).to_have_count(23)
    expect(support.get_by_text("Message 4", exact=True)).to_be_in_viewport()
    expect(button(support, "Load earlier turns")).to_be_hidden()

    person.say(chat, "Message 24")
    expect(bubbles(support)).to_have_text([f"Message {number}" for number in range(1, 25)])
    expect(support.get_by_text("Message 4", exact=True)).to_be_in_viewport()

    button(support, "Edit your words").nth(2).click()
    editor(support).fill("Another 3")
    editor(support).press("Enter")
    expect(bubbles(support)).to_have_text(["Message 1", "Message 2", "Another 3"])
    until_idle(support)
    button(support, "Previous version").click()
    expect(bubbles(support)).to_have_count(24)
    expect(support.get_by_text("Message 3", exact=True)).to_be_in_viewport()
    expect(composer(support)).to_be_empty()


def test_an_allowed_call_runs_once_though_its_turn_goes_on_from_another_page(site, support, finance):
    site.provider.script(Use(lookup, refund), Say("Both done."))
    ask(support)
    expect(card(support)).to_be_visible()
    chat = support.url
    visit(support, "/")
    button(finance, APPROVE).click()
    expect(answer(visit(support, chat))).to_have_text("Both done.")
    expect(line(support)).to_contain_text(["Ran", "Ran"])
    assert (site.ledger.count("get_order"), site.ledger.count("refund_order")) == (1, 1)


def test_a_deny_rule_that_is_added_while_a_card_waits_blocks_its_call(site, support):
    site.provider.script(Use(echo), Say("I may not."))
    ask(support)
    expect(card(support)).to_be_visible()
    admin = site.person("admin")
    rule = admin.post("rules", name="No echo", tool="echo", effect="deny").json()
    try:
        expect(support.locator("[data-failure=policy]")).to_contain_text("No echo")
    finally:
        admin.request("DELETE", f"rules/{rule['id']}", None)
    expect(answer(support)).to_have_text("I may not.")
    assert site.ledger.calls == []
