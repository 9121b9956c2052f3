"""The pages around the chat."""

from playwright.sync_api import expect

from tests.browser.pages import APPROVE, PHONE, answer, ask, button, card, line, link, toast
from tests.fakes.provider import Say, Tool, Use
from tests.people import eventually

PATHS = """
/ /chats/ /approvals/ /approvals/?tab=decided /servers/ /servers/1/ /servers/new/ /rules/ /rules/new/ /models/connect/
/rules/try/ /accounts/password/ /admin/ /admin/servers/server/1/change/ /admin/providers/provider/1/change/
"""
TOO_WIDE = """() => [document.documentElement, ...document.querySelectorAll(".scroller, .card")]
  .some((box) => box.scrollWidth > Math.min(box.clientWidth, screen.width))"""
BORDER_CONTRAST = """(field) => {
  const pen = document.createElement("canvas").getContext("2d");
  const light = (colour) => {
    pen.fillStyle = colour;
    pen.fillRect(0, 0, 1, 1);
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map((each) => ((each / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const ratio = light(getComputedStyle(field).borderTopColor) / light(getComputedStyle(document.body).backgroundColor);
  return Math.max(ratio, 1 / ratio);
}"""


def test_every_page_loads_cleanly_and_fits_a_phone(page_for):
    page = page_for("admin", **PHONE)
    for path in PATHS.split():
        assert page.goto(path).status == 200, path
        assert not page.evaluate(TOO_WIDE), path


def test_long_words_code_and_tables_do_not_widen_a_phone(site, page_for):
    word = "x" * 300
    table = "|" + " head |" * 12 + "\n|" + "---|" * 12
    site.provider.script(Use(Tool("store", "echo", {"text": word}), say=f"{word}\n\n```\n{word}\n```\n\n{table}"))
    page = page_for("support", **PHONE)
    page.get_by_label("Message", exact=True).fill(word)
    button(page, "Send").tap()
    expect(button(card(page), APPROVE)).to_be_in_viewport(ratio=1)
    assert not page.evaluate(TOO_WIDE)


def test_a_deny_rule_made_in_the_editor_blocks_a_card_that_is_waiting(site, support, page_for):
    site.provider.script(Use(Tool("store", "echo", {"text": "hi"})), Say("It was blocked."))
    ask(support)
    expect(card(support)).to_be_visible()

    admin = page_for("admin", "/rules/new/")
    admin.get_by_label("Name").fill("No echoes")
    admin.get_by_label("Tool").fill("echo")
    admin.get_by_label("Reviewers").select_option(label="Finance")
    admin.get_by_label("Effect").select_option("deny")
    expect(admin.get_by_label("Reviewers")).to_be_hidden()
    button(admin, "Save rule").click()
    link(admin, "Edit No echoes").click()
    try:
        expect(line(support)).to_contain_text("Blocked")
        expect(answer(support)).to_have_text("It was blocked.")
    finally:
        button(admin, "Delete").click()
        button(admin.get_by_role("dialog"), "Delete").click()
        expect(toast(admin)).to_contain_text("deleted")
    assert site.ledger.calls == []


def test_a_page_goes_live_however_late_its_scripts_arrive(support):
    held = []
    support.route("**/hx-ws.min.js", lambda route: held.append(route))
    support.reload(wait_until="commit")
    eventually(lambda: support.evaluate("!!window.htmx") and held)
    support.evaluate("new Promise((done) => setTimeout(done))")  # lets htmx start, if it means to start this early
    held[0].continue_()
    expect(support.locator("html")).to_have_attribute("data-live", "yes")


def test_a_field_has_a_border_of_three_to_one_against_the_page(page_for):
    page = page_for("admin")
    for path in ("/rules/new/", "/admin/providers/provider/1/change/"):
        page.goto(path)
        for theme in ("light", "dark"):
            page.emulate_media(color_scheme=theme)
            assert page.locator("#id_name").evaluate(BORDER_CONTRAST) >= 3, (path, theme)
