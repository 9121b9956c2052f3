"""A recipe, from a server's page to its saved rules."""

import pytest
from playwright.sync_api import expect

from tests.browser.axe import assert_accessible
from tests.browser.pages import PHONE, button, toast
from tests.browser.test_pages import TOO_WIDE
from tests.fakes.raw_mcp import RawServer
from tests.recipes.listings import POSTGRES

REMOVE = """
from chatapp.servers.models import Server
Server.objects.get(label="warehouse").delete()
"""


@pytest.fixture
def warehouse(site):
    with RawServer({None: {"tools": POSTGRES}}) as server:
        site.product.apply({"servers": [{"label": "warehouse", "url": server.url, "mode": "direct"}]})
        admin = site.person("admin")
        [pk] = [each["id"] for each in admin.get("servers")["items"] if each["label"] == "warehouse"]
        admin.post(f"servers/{pk}/test")
        yield f"/servers/{pk}/"
        site.product.run("shell", "--no-imports", "--command", REMOVE)


def test_an_admin_previews_a_recipe_saves_it_and_runs_it_again(site, warehouse, page_for):
    def saved():
        return [rule for rule in site.person("admin").get("rules")["items"] if rule["server"] == "warehouse"]

    page = page_for("admin", warehouse, **PHONE)
    page.get_by_role("link", name="SQL recipe for warehouse").click()
    expect(page.get_by_text("cannot see what a view, trigger or function does")).to_be_visible()
    page.get_by_label("Reviewers").select_option(label="Finance")
    button(page, "Show the rules").click()
    expect(page.locator("#id_dialect_error")).to_be_visible()

    page.get_by_label("Dialect").select_option(label="PostgreSQL")
    button(page, "Show the rules").click()
    expect(page.locator("#recipe-summary")).to_contain_text("Saving adds 12 rules")
    expect(page.locator(".recipe-tool", has_text="execute_sql").locator("dd")).to_have_text(
        ["Runs", "Asks Finance", *["Asks Finance, with a note"] * 3]
    )
    expect(page.locator("#recipe-previews")).to_contain_text("How many rows an UPDATE or a DELETE would touch.")
    assert_accessible(page)
    assert not page.evaluate(TOO_WIDE)
    assert saved() == []

    button(page, "Save these rules").click()
    expect(toast(page)).to_contain_text("The recipe's rules are saved.")
    page.get_by_role("link", name="12 rules saved").click()
    expect(page.get_by_label("Dialect")).to_have_value("postgres")
    page.get_by_label("Dialect").select_option(label="SQLite")
    button(page, "Show the rules").click()
    expect(page.locator("#recipe-summary")).to_contain_text("0 added, 8 updated, 0 removed and 4 unchanged")
    button(page, "Save these rules").click()
    expect(toast(page)).to_contain_text("The recipe's rules are saved.")
    page.goto("/rules/")
    expect(page.get_by_role("switch", name="warehouse SQL recipe")).to_have_count(0)
    page.get_by_text("SQL recipe for warehouse").click()
    assert_accessible(page)
    assert not page.evaluate(TOO_WIDE)
    switch = page.get_by_role("switch", name="Use warehouse SQL recipe: anything else")
    switch.click()
    expect(switch).not_to_be_checked()
    expect(switch).to_be_visible()
    assert (len(saved()), sum('"sqlite"' in (rule["when"] or "") for rule in saved())) == (12, 8)
