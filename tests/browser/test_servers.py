"""A person's own servers."""

from playwright.sync_api import expect

from tests.browser.pages import APPROVE, answer, ask, button, link, reload, toast, visit
from tests.fakes.provider import Say, Tool, Use


def test_a_server_is_added_tested_narrowed_used_edited_and_removed(site, page_for, ledger):
    page = page_for("admin", "/servers/")
    link(page, "Add a server").click()
    link(page, "Fill in a form instead").click()
    page.get_by_label("Label").fill("notes")
    page.get_by_label("URL").fill(ledger.url)
    page.get_by_label("Token", exact=True).fill("a-wrong-token")
    button(page, "Save and connect").click()
    expect(page.get_by_text("Not connected.")).to_be_visible()

    link(page, "Edit").click()
    page.get_by_label("Token", exact=True).fill(ledger.token)
    button(page, "Save and connect").click()
    expect(page.get_by_role("switch", checked=True)).to_have_count(4)
    address = page.url

    ledger.remove_tool("whoami")
    button(page, "Test").click()
    expect(toast(page)).to_contain_text("The server answered")
    box = toast(page).bounding_box()
    assert box["y"] + box["height"] <= button(page, "Test").bounding_box()["y"]
    expect(page.get_by_role("switch")).to_have_count(3)
    with page.expect_response("**/switch/"):
        page.get_by_label("Use Refund order").uncheck()
    expect(reload(page).get_by_label("Use Refund order")).not_to_be_checked()

    site.provider.script(Use(Tool("notes", "echo", {"text": "hi"})), Say("Echoed."))
    ask(visit(page, "/"))
    button(page, APPROVE).click()
    expect(answer(page)).to_have_text("Echoed.")
    offered = {tool["name"] for tool in site.provider.requests[0]["tools"] if tool["name"].startswith("notes")}
    assert (offered, ledger.count("echo")) == ({"notes__echo", "notes__get_order"}, 1)

    link(visit(page, address), "Edit").click()
    expect(page.get_by_label("Token", exact=True)).to_be_empty()
    assert ledger.token not in page.content()
    button(visit(page, address), "Remove").click()
    button(page.get_by_role("dialog"), "Remove").click()
    expect(page.locator("main h2")).to_have_text(["Shared with you"])


def test_a_refused_address_is_explained_and_the_typed_token_stays(page_for, ledger):
    page = page_for("support", "/servers/new/")
    page.get_by_label("Label").fill("notes")
    page.get_by_label("URL").fill(ledger.url)
    page.get_by_label("Token", exact=True).fill(ledger.token)
    button(page, "Save and connect").click()
    expect(page.locator("[data-field=url] .error")).to_contain_text("private")
    expect(page.get_by_label("URL")).to_be_focused()
    expect(page.get_by_label("Token", exact=True)).to_have_value(ledger.token)
    assert ledger.listings == 0
