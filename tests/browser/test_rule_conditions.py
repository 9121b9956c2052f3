"""The rule editor says what a condition does, and what is wrong with it."""

import pytest
from playwright.sync_api import expect

from tests.browser.pages import button, link
from tests.fakes.provider import Say, Tool, Use
from tests.people import REFUND, states


@pytest.fixture
def editor(site, page_for):
    page = page_for("admin", "/rules/new/")
    page.get_by_label("Name").fill("Draft")
    page.get_by_label("Server").select_option(label="store")
    page.get_by_label("Tool", exact=True).fill("refund_order")
    yield page
    admin = site.person("admin")
    for rule in admin.get("rules")["items"]:
        if rule["name"] == "Draft":
            admin.request("DELETE", f"rules/{rule['id']}", None)


def preview(page):
    return page.locator("#rule-preview")


def compare(page, argument, test, value):
    page.get_by_label("Applies").select_option("comparison")
    page.get_by_label("Argument", exact=True).select_option(argument)
    page.get_by_label("Comparison").select_option(label=test)
    page.get_by_label("Value").fill(value)


def save_and_try(site, page, *extras):
    """The states of refunds with these further arguments, under the draft as a deny rule."""
    page.get_by_label("Effect").select_option("deny")
    button(page, "Save rule").click()
    link(page, "Edit Draft").click()
    site.provider.script(Use(*(Tool("store", "refund_order", REFUND | extra) for extra in extras)), Say("Done."))
    return states(site.person("support").ask())


def test_a_comparison_can_be_only_for_calls_that_give_the_argument(site, editor):
    compare(editor, "reason", "contains", "gift")
    expect(preview(editor)).to_contain_text("Calls without it count as a match.")
    editor.get_by_label("Only if the argument is given").check()
    expect(preview(editor)).to_contain_text("When reason is given and contains “gift”")
    expect(preview(editor)).not_to_contain_text("Calls without it")
    assert save_and_try(site, editor, {}, {"reason": "a gift"}) == ["pending", "blocked"]
    expect(editor.get_by_label("Only if the argument is given")).to_be_checked()


def test_the_editor_says_that_letter_case_counts_and_can_ignore_it(site, editor):
    compare(editor, "reason", "starts with", "Geschäft (1)")
    expect(preview(editor)).to_contain_text("starts with “Geschäft (1)” (letter case counts)")
    editor.get_by_label("Ignore letter case").check()
    expect(preview(editor)).to_contain_text("starts with “Geschäft (1)” (in any letter case)")
    assert save_and_try(site, editor, {"reason": "GESCHÄFT (1)!"}, {"reason": "Geschäft 1"}) == ["blocked", "pending"]
    expect(editor.get_by_label("Ignore letter case")).to_be_checked()
    expect(editor.get_by_label("Value")).to_have_value("Geschäft (1)")


def test_fields_that_recent_calls_do_not_have_draw_a_warning(editor):
    editor.get_by_label("Applies").select_option("cel")
    editor.get_by_label("Condition", exact=True).fill("recent.exists(c, c.amount > 5 || c.args.amout > 5)")
    expect(preview(editor)).to_contain_text("A call in recent has no “amount”")
    expect(preview(editor)).to_contain_text("No tool has an argument “amout”")


def test_a_missing_argument_is_reported_for_every_tool_that_lacks_it(editor):
    editor.get_by_label("Tool", exact=True).fill("*")
    compare(editor, "amount", "is more than", "500")
    expect(preview(editor)).to_contain_text("echo, get_order and whoami have no argument “amount”")


def test_a_written_condition_outlasts_a_look_at_the_comparison(editor):
    compare(editor, "amount", "is more than", "500")
    expect(editor.locator("#rule-source")).to_have_text("args.amount > 500")
    editor.get_by_label("Applies").select_option("cel")
    editor.get_by_label("Condition", exact=True).fill("args.amount > 500 && count > 2")
    expect(editor.locator("#rule-source")).to_have_count(0)
    editor.get_by_label("Applies").select_option("comparison")
    expect(editor.locator("#rule-source")).to_be_visible()
    editor.get_by_label("Applies").select_option("cel")
    expect(editor.get_by_label("Condition", exact=True)).to_have_value("args.amount > 500 && count > 2")


def test_a_draft_outlasts_a_colleagues_change_which_is_shown_and_their_deletion(site, editor):
    button(editor, "Save rule").click()
    link(editor, "Edit Draft").click()
    editor.get_by_label("Expires after").fill("2 h")
    expect(preview(editor)).to_contain_text("within 2 h")
    admin = site.person("admin")
    [path] = [f"rules/{rule['id']}" for rule in admin.get("rules")["items"] if rule["name"] == "Draft"]
    admin.request("PATCH", path, {"effect": "deny"})
    button(editor, "Save rule").click()
    expect(editor.locator(".rule-form")).to_contain_text("It now says: A call to refund_order on store is denied.")
    expect(preview(editor)).to_contain_text("within 2 h")

    admin.request("DELETE", path, None)
    button(editor, "Save rule").click()
    expect(editor.locator(".rule-form")).to_contain_text("This rule was deleted")
    button(editor, "Save rule").click()
    expect(editor.locator(".row", has=link(editor, "Edit Draft"))).to_contain_text("within 2 h")


def test_sql_folders_and_hours_show_only_their_own_fields(editor):
    for label in ("Database", "Folder", "Counted for", "Time zone", "Message"):
        expect(editor.get_by_label(label, exact=True)).to_be_hidden()
    editor.get_by_label("Applies").select_option("sql")
    expect(editor.locator("#id_argument option")).to_have_text(["Choose…", "reason"])
    editor.get_by_label("Argument", exact=True).select_option("reason")
    editor.get_by_label("Database").select_option(label="PostgreSQL")
    editor.get_by_label("The SQL").select_option(label="names the table")
    editor.get_by_label("Table").fill("Pay")
    expect(editor.locator("#rule-source")).to_have_text('"pay" in sql(args.reason, "postgres").tables')

    editor.get_by_label("Applies").select_option("folder")
    expect(editor.get_by_label("Table")).to_be_hidden()
    editor.get_by_label("Folder").fill("/srv/public")
    editor.get_by_label("Time", exact=True).select_option("outside")
    editor.get_by_label("Sat", exact=True).check()
    editor.get_by_label("From", exact=True).fill("22:00")
    editor.get_by_label("Time zone").select_option("Europe/Berlin")
    words = "outside Monday to Saturday, 22:00 to 17:00 the next day (Europe/Berlin) and reason is inside the folder"
    expect(preview(editor)).to_contain_text(words)
    button(editor, "Save rule").click()
    expect(editor.get_by_text(words)).to_be_visible()


def test_a_shared_limit_is_made_tried_with_a_made_up_call_and_switched_off(editor):
    editor.get_by_label("Applies").select_option("count")
    editor.get_by_label("Calls", exact=True).fill("1")
    editor.get_by_label("Counted for").select_option(label="Each value of order_id")
    editor.get_by_label("Over the last").fill("7 days")
    editor.get_by_label("Effect").select_option("deny")
    editor.get_by_text("More settings").click()
    editor.get_by_label("Message", exact=True).fill("One refund for each order.")
    expect(preview(editor)).to_contain_text("all calls with the same order_id in the last 7 days")
    button(editor, "Save rule").click()
    switch = editor.get_by_role("switch", name="Use Draft")
    expect(switch).to_be_checked()

    link(editor, "Try a call").click()
    outcome = editor.locator("#trial-outcome")
    editor.get_by_label("Order ID").fill("7")
    expect(outcome).to_contain_text("It would run without asking.")
    editor.get_by_label("Tool", exact=True).select_option(label="refund_order")
    editor.get_by_label("Amount").fill("some")
    expect(outcome).to_contain_text("Amount:")
    editor.get_by_label("Amount").fill("5")
    expect(outcome.locator("li", has_text="Draft")).to_contain_text("Its condition does not hold.")
    editor.get_by_label("Earlier calls").fill("1")
    expect(outcome).to_contain_text("It would be blocked. “One refund for each order.”")

    editor.go_back()
    switch.click()
    expect(switch).not_to_be_checked()
    link(editor, "Edit Draft").click()
    expect(editor.get_by_label("Switched on")).not_to_be_checked()
    editor.get_by_label("Switched on").check()
    button(editor, "Save rule").click()
    expect(switch).to_be_checked()
