"""Adding a server by pasting."""

import json

from playwright.sync_api import expect

from tests.browser.pages import button, link, visit


def test_a_pasted_config_is_previewed_filled_in_and_connected(page_for, ledger):
    page = page_for("admin", "/servers/")
    link(page, "Add a server").click()
    box = page.get_by_label("Paste an address or a config")
    wiki = {"url": ledger.url, "headers": {"Authorization": "Bearer ${WIKI_TOKEN}"}, "autoApprove": ["echo"]}
    text = json.dumps({"mcpServers": {"wiki": wiki, "files": {"command": "npx"}}}, indent=2)

    box.fill(text[:-1])
    expect(page.locator("#preview")).to_contain_text("line 1, column 1: a { is never closed")
    box.fill(text)
    expect(page.get_by_text("Its auto-approval is ignored")).to_be_visible()
    expect(page.get_by_text("never runs a pasted command")).to_be_visible()

    button(page, "Add and connect").click()
    expect(page.get_by_text("Fill this in to add the server")).to_be_visible()
    expect(page.get_by_label("WIKI_TOKEN")).to_be_focused()
    page.get_by_label("WIKI_TOKEN").fill(f"Bearer {ledger.token}")
    page.get_by_label("Label").fill("store")
    button(page, "Add and connect").click()
    expect(page.get_by_text("Another server has this label")).to_be_visible()
    expect(box).to_have_value(text)
    assert ledger.listings == 0

    page.get_by_label("Label").fill("team wiki")
    button(page, "Add and connect").click()
    expect(page.get_by_role("switch", checked=True)).to_have_count(4)
    expect(page.get_by_role("heading", level=1)).to_contain_text("team-wiki")
    address = page.url

    visit(page, "/servers/import/")
    box.fill(ledger.url)
    expect(page.get_by_text("Added as team-wiki")).to_be_visible()
    box.press("Enter")
    page.wait_for_url(address)
    button(page, "Remove").click()
    button(page.get_by_role("dialog"), "Remove").click()
    expect(page.locator("main h2")).to_have_text(["Shared with you"])
