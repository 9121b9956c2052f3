import pytest
from playwright.sync_api import expect

from tests.browser.pages import ask, button, link, until_idle, until_live, visit
from tests.fakes.provider import Say


@pytest.fixture
def outsider(site):
    """A person with no chats in the sidebar, whatever earlier tests left on the site."""
    person = site.person("outsider")
    while chats := person.get("conversations")["items"]:
        for chat in chats:
            person.request("DELETE", f"conversations/{chat['id']}", None).raise_for_status()
    return person


def choose(page, name):
    button(page, "Chat options").click()
    page.locator("#chat-menu").get_by_text(name).click()


def test_a_chat_is_named_marked_found_pinned_and_archived(site, outsider, page_for):
    page = page_for("outsider", timezone_id="Pacific/Kiritimati")
    site.provider.titles.append(Say("Late dessert"))
    site.provider.script(Say("The crème brûlée 已经退款 <img src=x>.", hold=(gate := site.gate())))
    ask(page, "What happened to the dessert that we ordered?")
    for _ in range(45):
        outsider.post("conversations")
    chat = page.url
    visit(page, "/activity/")

    row = page.locator("#history a", has_text="Late dessert")
    expect(page.locator("#history a")).to_have_count(40)
    page.locator("#history a").last.scroll_into_view_if_needed()
    expect(page.locator("#history a")).to_have_count(46)
    oldest = page.locator("#history a").last.element_handle()
    gate.release()  # only now, so that the row has to follow although it is below the newest chats
    expect(row.get_by_title("New answer")).to_be_visible()
    assert oldest.evaluate("link => link.isConnected")  # a link that is replaced loses a click that has begun
    row.scroll_into_view_if_needed()

    page.keyboard.press("Control+k")
    page.keyboard.type("brulee 退款")
    expect(page.locator("#hits mark")).to_have_text(["brûlée", "退款"])
    page.keyboard.press("Enter")
    page.wait_for_url(f"{chat}*")
    until_live(page)
    expect(row).to_be_in_viewport()
    choose(page, "Pin")
    expect(page.locator("#chat-list > *").first).to_have_text("Pinned")
    expect(row).to_have_count(1)
    choose(page, "Archive")
    expect(row).to_have_count(0)

    visit(page, "/chats/")
    page.locator(".chat-row").last.scroll_into_view_if_needed()
    expect(page.locator(".chat-row")).to_have_count(45)
    link(page, "Archived").click()
    until_live(page)
    button(page, "Archive").click()
    expect(button(page, "Archive")).to_have_attribute("aria-pressed", "false")
    assert outsider.get("conversations?q=brulee")["items"][0]["unseen"] is False


def test_older_chats_keep_the_focus_as_they_shift_and_go_when_there_are_none(outsider, page_for):
    for _ in range(42):
        outsider.post("conversations")
    page = page_for("outsider")
    visit(page, "/activity/")
    links = page.locator("#history a")
    links.last.scroll_into_view_if_needed()
    expect(links).to_have_count(42)
    links.last.focus()

    outsider.post("conversations")
    expect(links).to_have_count(43)
    expect(links.last).to_be_focused()

    for chat in outsider.get("conversations")["items"][:3]:
        outsider.request("DELETE", f"conversations/{chat['id']}", None)
    expect(page.locator("#older-chats a")).to_have_count(0)
    expect(links).to_have_count(40)


def test_a_colleague_follows_a_shared_chat_until_it_is_revoked(site, support, finance, browsers):
    browsers.expect_error("404")
    ask(support, "For your eyes")
    until_idle(support)
    choose(support, "Share")
    name = support.get_by_label("Name", exact=True)
    name.fill("Finance")
    name.press("Enter")
    expect(support.get_by_text("There is no person “Finance”")).to_be_visible()
    support.get_by_label("Share with").select_option("group")
    name.press("Enter")
    visit(finance, support.get_by_label("Link, which").input_value())
    expect(finance.locator(".bubble")).to_have_text("For your eyes")

    site.provider.script(Say("Said later."))
    site.person("support").say({"id": support.url.split("/")[-2]}, "More")
    expect(finance.get_by_text("Said later.")).to_be_visible()
    button(support, "Revoke for Finance").click()
    expect(support.get_by_text("It is not shared with anyone.")).to_be_visible()
    expect(finance.get_by_text("Nothing here")).to_be_visible()

    button(support, "Done").click()
    with support.expect_download() as download:
        choose(support, "Export as Markdown")
    assert "Said later." in download.value.path().read_text()
