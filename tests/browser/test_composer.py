"""Nothing that was written, attached or chosen for a message is lost, or goes to another chat."""

import pytest
from playwright.sync_api import expect

from tests.browser.pages import (
    ask,
    button,
    composer,
    reload,
    send,
    toast,
    until_idle,
    until_in_chat,
    visit,
)
from tests.people import eventually


def attach(page, name):
    page.locator("#file-input").set_input_files({"name": name, "mimeType": "text/plain", "buffer": b"Shelf 12"})
    expect(page.locator("#drafts a", has_text=name)).to_be_visible()


def hold(page, address):
    """Gives a function that waits for the first request to this address, which is not passed on."""
    held = []
    page.route(address, lambda route: held.append(route), times=1)
    return lambda: eventually(lambda: page.wait_for_timeout(20) or held)[0]


def lose_the_reply(route):
    route.fetch()
    route.abort()


def test_a_starter_prompt_joins_the_draft(site, page_for):
    person = site.person("finance-2")
    assistant = person.post("assistants", name="Stock desk", starters=["What is in stock?"]).json()
    chat = person.post(f"assistants/{assistant['id']}/conversations").json()
    page = page_for("finance-2", f"/chats/{chat['id']}/")
    attach(page, "stock.txt")
    page.reload()
    expect(page.get_by_role("link", name="stock.txt")).to_be_visible()
    button(page, "What is in stock?").click()
    expect(composer(page)).to_have_value("What is in stock?")
    composer(page).fill("Only the north depot.")
    button(page, "What is in stock?").click()
    expect(composer(page)).to_have_value("Only the north depot.\n\nWhat is in stock?")
    expect(composer(page)).to_be_focused()
    assert person.look(chat)["messages"] == []
    person.request("DELETE", f"assistants/{assistant['id']}", None)


def test_a_draft_comes_back_in_a_new_tab_with_its_files_and_settings(site, support):
    composer(support).fill("Where is it?")
    attach(support, "stock.txt")
    support.locator("#servers-button").click()
    support.get_by_role("switch", name="store").click()
    support.keyboard.press("Escape")
    support.get_by_label("Model", exact=True).select_option(label="gpt-5")
    button(support, "Chat settings").click()
    support.get_by_label("Max output tokens").fill("900")
    support.get_by_role("textbox", name="Instructions").fill("Be brief.")
    visit(support, "/rules/")  # with the dialog still open

    page = visit(support.context.new_page(), "/")
    expect(composer(page)).to_have_value("Where is it?")
    expect(page.locator("#drafts")).to_contain_text("stock.txt")
    expect(page.locator("#servers-summary")).to_have_text("No tools")
    composer(page).press("Enter")
    until_idle(until_in_chat(page))
    sent = site.provider.requests[-1]
    assert (sent["model"], sent["max_output_tokens"], "tools" in sent) == ("gpt-5", 900, False)
    assert "Be brief." in sent["instructions"] and "Shelf 12" in site.told()

    button(page, "Chat settings").click()
    page.get_by_role("textbox", name="Instructions").fill("Be kind.")
    expect(reload(page).locator("#instructions")).to_have_value("Be kind.")
    expect(visit(page, "/").locator("#servers-summary")).to_contain_text("store")
    expect(page.locator("#instructions")).to_have_value("")
    expect(page.locator("#drafts > *")).to_have_count(0)


def test_a_message_does_not_go_without_the_files_of_its_draft(site, support, browsers):
    browsers.expect_error("ERR_FAILED|Failed to fetch")
    composer(support).fill("Count these")
    attach(support, "north.txt")
    attach(support, "south.txt")
    gone = support.locator("#drafts input").last.input_value()
    site.person("support").request("DELETE", f"attachments/{gone}", None).raise_for_status()
    support.route("**/*?attachments=*", lambda route: route.abort())
    expect(toast(reload(support))).to_contain_text("did not answer")
    with support.expect_event("requestfailed"):
        composer(support).press("Enter")
    expect(toast(support)).to_contain_text("did not answer")
    support.unroute("**/*?attachments=*")
    composer(support).press("Enter")
    expect(toast(support)).to_contain_text("no longer stored")
    expect(support.locator("#drafts .file")).to_contain_text(["north.txt"])
    assert site.provider.requests == []


def test_what_is_written_while_a_first_message_is_on_its_way_follows_it(support):
    request = hold(support, "**/chats/start/")
    send(support, "First")
    composer(support).fill("And another thing")
    attach(support, "later.txt")
    request().continue_()
    expect(composer(until_in_chat(support))).to_have_value("And another thing")
    expect(support.locator("#drafts")).to_contain_text("later.txt")
    expect(composer(visit(support, "/"))).to_be_empty()
    expect(support.locator("#drafts > *")).to_have_count(0)


def test_a_first_message_that_arrives_after_its_page_was_left_is_no_draft(support, browsers):
    browsers.expect_error("Failed to fetch")
    request = hold(support, "**/chats/start/")
    send(support, "First")
    composer(support).fill("And another thing")
    chat = request().fetch().headers["hx-redirect"]
    visit(support, "/rules/")
    request().abort()
    expect(composer(visit(support, "/"))).to_be_empty()
    expect(composer(visit(support, chat))).to_have_value("And another thing")


def test_a_lost_reply_is_no_error_if_the_message_arrived(site, support, browsers):
    browsers.expect_error("ERR_FAILED|Failed to fetch|504")
    support.route("**/chats/start/", lose_the_reply)
    ask(support, "First")
    until_idle(support)

    support.route("**/messages/", lambda route: (route.fetch(), route.fulfill(status=504, body="Gateway Time-out")))
    support.route("**/regenerate/", lose_the_reply)
    support.evaluate("ended = 0, addEventListener('htmx:finally:request', () => ended++)")
    send(support, "Second")
    expect(support.locator("#thread .prose")).to_have_count(2)
    until_idle(support)
    button(support, "Regenerate").last.click()
    expect(support.get_by_role("group", name="Version 2 of 2")).to_be_visible()
    eventually(lambda: support.evaluate("ended") == 2)
    assert (toast(support).all_inner_texts(), composer(support).input_value()) == ([], "")


def test_the_error_and_the_text_go_when_the_message_turns_out_to_have_arrived(support, browsers):
    browsers.expect_error("ERR_FAILED|Failed to fetch")
    ask(support, "First")
    until_idle(support)
    request = hold(support, "**/messages/")
    send(support, "Second")
    composer(support).fill("Third")
    slow = request().request
    request().abort()
    expect(toast(support)).to_contain_text("did not answer")
    expect(composer(support)).to_have_value("Second\n\nThird")
    support.request.fetch(slow)
    expect(composer(support)).to_have_value("Third")
    assert toast(support).count() == 0


@pytest.mark.parametrize("is_live", [True, False])
def test_a_removed_server_leaves_the_list_and_holds_no_message_back(site, page_for, is_live):
    site.product.apply({"servers": [{"label": "depot", "url": f"{site.ledger.url}?depot", "token": site.ledger.token}]})
    [depot] = [server for server in site.person("admin").get("servers")["items"] if server["label"] == "depot"]
    page, admin = page_for("support"), page_for("admin")
    admin.goto(f"/admin/servers/server/{depot['id']}/delete/")
    if not is_live:
        page.route_web_socket("**/live/**", lambda socket: None)
        page.reload()
    page.locator("#servers-button").click()
    page.get_by_role("switch", name="store").click()
    expect(page.locator("#servers-summary")).to_contain_text("depot")
    admin.locator("#content [type=submit]").click()
    expect(admin.get_by_text("deleted successfully")).to_be_visible()
    if is_live:
        expect(page.get_by_role("switch", name="depot")).to_have_count(0)
        expect(page.locator("#servers-summary")).to_have_text("No tools")
    send(page, "Hello")
    page.wait_for_url("**/chats/*/")
    if not is_live:
        expect(toast(page)).to_contain_text("left out")
    assert "tools" not in eventually(lambda: site.provider.requests)[-1]
