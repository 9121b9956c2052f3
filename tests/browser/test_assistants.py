"""Writing, sharing and using an assistant."""

from playwright.sync_api import expect

from tests.browser.pages import answer, assert_same_after_reload, button, link, toast, until_idle, until_in_chat, visit
from tests.fakes.provider import Say, Use
from tests.people import lookup


def test_an_assistant_is_written_shared_used_and_deleted(site, finance, page_for):
    link(finance, "Assistants").click()
    link(finance, "New assistant").click()
    finance.get_by_label("Name").fill("Order desk")
    finance.get_by_label("Instructions").fill("Be brief.")
    finance.get_by_label("Starter prompts").fill("Where is order 1042?\n\nWho are you?")
    finance.get_by_label("Example message").fill("Dropped")
    button(finance, "Remove this example").click()
    button(finance, "Add an example").click()
    finance.get_by_label("Example message").fill("Where is it?")
    finance.get_by_label("Example answer").fill("Which order?")
    finance.get_by_label("Temperature").fill("0,3")
    finance.get_by_label("store", exact=True).select_option("some")
    button(finance, "Save assistant").click()
    expect(finance.get_by_text("Tick at least one tool")).to_be_visible()
    finance.get_by_label("get_order").check()
    button(finance, "Save assistant").click()
    expect(finance.locator(".assistant-tool")).to_contain_text("Allowed by “Reads”")
    address = finance.url

    link(finance, "Edit").click()
    button(finance, "Save assistant").click()
    link(finance, "Share").click()
    finance.get_by_label("People").fill("suport")
    button(finance, "Save").click()
    expect(finance.get_by_text("Nobody has the user name “suport”")).to_be_visible()
    finance.get_by_label("People").fill("support")
    button(finance, "Save").click()
    finance.wait_for_url(address)

    site.provider.script(Use(lookup), Say("It totals 640."))
    support = page_for("support", "/assistants/")
    button(support, "Start a chat with Order desk").click()
    expect(until_in_chat(support).locator("#servers-summary")).to_contain_text("store · 1 tool")
    button(support, "Where is order 1042?").click()
    expect(answer(support)).to_have_text("It totals 640.")
    until_idle(support)
    assert_same_after_reload(support)
    sent = site.provider.requests[0]
    assert ([tool["name"] for tool in sent["tools"]], sent["temperature"]) == (["store__get_order"], 0.3)
    assert ("Assistant: Which order?" in sent["instructions"], "Dropped" in sent["instructions"]) == (True, False)

    button(finance, "Delete").click()
    button(finance.get_by_role("dialog"), "Delete").click()
    expect(toast(finance)).to_contain_text("deleted")
    expect(visit(support, "/assistants/").get_by_text("No assistants yet")).to_be_visible()
