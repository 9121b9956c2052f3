"""Themes, the keyboard, what a screen reader hears, and text that must stay text."""

from playwright.sync_api import expect

from tests.browser.pages import (
    APPROVE,
    answer,
    ask,
    button,
    card,
    composer,
    line,
    link,
    reload,
    review,
    second_tab,
    send,
    toast,
    until_idle,
    until_in_chat,
    until_live,
    visit,
)
from tests.fakes.provider import Say, Tool, Use
from tests.people import eventually, refund

ECHO = Tool("store", "echo", {"text": "hi"})
THEME_AT_FIRST_PAINT = """new MutationObserver(() => {
  if (document.body) window.firstTheme ??= document.documentElement.dataset.theme ?? "none";
}).observe(document, { childList: true, subtree: true })"""


def until_heard(page, words):
    eventually(lambda: any(words in said for said in page.evaluate("heard")))


def tab_to(page, control):
    expect(control).to_be_visible()
    for _ in range(60):
        page.keyboard.press("Tab")
        if control.evaluate("(it) => it === document.activeElement"):
            return
    raise AssertionError(f"Tab does not reach {control}")


def test_a_chosen_theme_holds_from_the_first_paint_in_every_tab_and_in_the_admin(page_for):
    page = page_for("admin", color_scheme="light")
    page.context.add_init_script(THEME_AT_FIRST_PAINT)
    other = second_tab(page)
    page.locator(".account").press("Enter")
    tab_to(page, page.get_by_role("radio", name="System"))
    page.keyboard.press("ArrowLeft")
    expect(other.locator("html")).to_have_css("color-scheme", "dark")
    for path in ("/servers/", "/admin/"):
        other.goto(path)
        assert other.evaluate("firstTheme") == "dark"
        expect(other.locator("html")).to_have_css("color-scheme", "dark")
    page.get_by_text("System", exact=True).click()
    expect(other.locator("html")).to_have_css("color-scheme", "light dark")


def test_a_call_is_asked_for_and_approved_by_keyboard_and_the_focus_stays_on_it(site, support):
    site.provider.script(Use(ECHO), Say("Done."))
    expect(composer(support)).to_be_focused()
    support.keyboard.type("Say hi\n")
    tab_to(until_in_chat(support), button(card(support), APPROVE))
    support.keyboard.press("Enter")
    expect(answer(support)).to_have_text("Done.")
    until_idle(support)
    expect(line(support)).to_be_focused()
    assert site.ledger.count("echo") == 1


def test_a_reviewer_skips_to_the_queue_hears_of_a_call_and_keeps_their_place_after_deciding(site, finance):
    finance.keyboard.press("Tab")
    expect(link(finance, "Skip to the content")).to_be_focused()
    finance.keyboard.press("Enter")
    site.provider.script(Use(refund), Say("Denied."))
    site.person("support").ask()
    until_heard(finance, "Refund order")
    tab_to(finance, finance.locator(".queue-row"))
    with finance.expect_navigation():
        finance.keyboard.press("Enter")
    tab_to(until_live(finance), button(review(finance), "Deny"))
    finance.keyboard.press("Enter")
    until_heard(finance, "Denied")
    expect(finance.locator("#queue-detail:focus-within")).to_be_visible()


def test_an_answer_is_announced_once_when_it_is_whole_and_a_card_when_it_comes(site, support):
    gate = site.gate(after=2)
    site.provider.script(Say("Hello."), Say(chunks=["One", " two", " three."], hold=gate), Use(ECHO))
    ask(support)
    expect(answer(support)).to_have_text("Hello.")
    until_idle(support)
    reload(support)
    send(support, "Count")
    expect(answer(support)).to_contain_text("One")
    until_heard(support, "Answering")
    gate.release()
    until_heard(support, "One two three.")
    send(support, "Say hi")
    until_heard(support, "Echo: Needs your say-so")
    heard = [words for words in support.evaluate("heard") if words != "Answering"]
    assert heard == ["One two three.", "Echo: Needs your say-so"]


def test_an_error_goes_when_its_form_is_sent_again(site, support, browsers):
    browsers.expect_error("status of 502")
    site.provider.script(Say("Hello."), Say("Again."))
    ask(support)
    expect(answer(support)).to_have_text("Hello.")
    until_idle(support)
    support.route("**/messages/", lambda route: route.fulfill(status=502), times=1)
    send(support, "Once more")
    expect(toast(support)).to_be_visible()
    composer(support).press("Enter")
    assert toast(support).count() == 0
    expect(answer(support)).to_have_text("Again.")


def test_back_and_forward_show_a_chat_as_it_is_now(site, support):
    site.provider.script(Use(refund), Say("Refunded."))
    ask(support)
    expect(card(support)).to_be_visible()
    link(support, "Servers").click()
    support.wait_for_url("/servers/")
    reviewer = site.person("finance-1")
    reviewer.approve(reviewer.queue()[0])
    support.go_back()
    expect(answer(support)).to_have_text("Refunded.")
    expect(card(support)).to_have_count(0)
    support.go_forward()
    expect(support).to_have_url("/servers/")


def test_markup_stays_text_wherever_it_comes_from_streamed_or_stored(site, support):
    def markup(place):
        image = f"{site.ledger.origin}/a.png"
        tags = f"<img data-bad src={image}><b data-bad hx-get=x hx-trigger=load><script data-bad>bad()</script>"
        return f"{place}\"'>{tags}"

    def shows_as_text(page, *places):
        for place in places:
            expect(page.locator("body")).to_contain_text(f"{place}\"'><img data-bad")
        expect(page.locator("[data-bad]")).to_have_count(0)

    fetched = []
    support.on("request", lambda request: fetched.append(request.url))
    gate = site.gate(after=1)
    site.provider.script(
        Use(Tool("store", "echo", {"text": markup("argument")})),
        Use(Tool("store", markup("tool"), {})),
        Say(chunks=[f"So {markup('answer')} and", " the end."], hold=gate),
    )
    file = {"name": "file\"'><img data-bad src=x>.txt", "mimeType": "text/plain", "buffer": b"Notes"}
    support.locator("input[type=file]").set_input_files(file)
    expect(support.locator("#composer input[name=attachments]")).to_have_count(1)
    ask(support, markup("message"))
    person, path = site.person("support"), support.url.removeprefix(site.url)
    person.request("PATCH", f"conversations/{path.split('/')[2]}", {"title": markup("title")})
    shows_as_text(support, "message", "argument", "title")
    button(card(support), APPROVE).click()
    expect(support.locator(".streaming")).to_contain_text("<script data-bad>")
    shows_as_text(support, "tool")
    gate.release()
    expect(answer(support)).to_contain_text("the end.")
    until_idle(support)

    everything = ["message", "argument", "title", "tool", "answer"]
    shows_as_text(support, *everything)
    shows_as_text(reload(support), *everything)
    expect(support.locator(".files.sent")).to_contain_text("img data-bad")
    assert support.locator(".line").first.text_content().count(markup("argument")) >= 2, "the result echoes it"
    echoed = person.get(f"conversations/{path.split('/')[2]}")["calls"][0]["id"]
    shows_as_text(visit(support, f"/calls/{echoed}/"), "message", "argument")
    shows_as_text(visit(support, f"/activity/{echoed}/"), "argument")
    shows_as_text(visit(support, "/chats/?q=message"), "title")
    assert [url for url in fetched if not url.startswith(site.url) or url.endswith("/x")] == []
