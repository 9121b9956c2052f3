"""How an answer is set, and what the chat page weighs."""

import gzip

import pytest
from playwright.sync_api import expect

from tests.browser.pages import PHONE, answer, ask, button, composer, line, reload, until_idle, until_in_chat
from tests.fakes.provider import Say, Use
from tests.people import lookup

WIDE = (
    "| " + " | ".join(f"Column {number}" for number in range(9)) + " |\n" + "|--:" * 9 + "|\n" + "| 640.00 " * 9 + "|"
)
LONG_SUM = " + ".join(f"x_{{{number}}}" for number in range(30))
RICH = f"{WIDE}\n\n```py\nreturn {'1 + ' * 40}1\n```\n\nHalf is $\\frac{{1}}{{2}}$ of $5.\n\n\\[ {LONG_SUM} \\]\n\nEnd"
OVERFLOWS = "(element) => element.scrollWidth > element.clientWidth"


def test_wide_tables_code_and_formulas_scroll_by_themselves_on_a_phone(site, page_for):
    site.provider.script(Say(RICH))
    page = page_for("support", **PHONE)
    composer(page).fill("Show me")
    button(page, "Send").click()
    expect(answer(until_in_chat(page))).to_contain_text("End")
    until_idle(page)
    for wide in ("table", "pre", "math[display=block]"):
        assert answer(page).locator(wide).evaluate(OVERFLOWS), wide
    assert not page.locator("#scroller").evaluate(OVERFLOWS)
    above, below = (part.bounding_box()["y"] for part in page.locator("mfrac mn").all())
    assert above < below
    colours = [
        page.locator(each).evaluate("(it) => getComputedStyle(it).color") for each in (".prose .k", ".prose pre")
    ]
    assert colours[0] != colours[1]


def test_each_block_runs_in_the_direction_of_its_own_text(site, support):
    site.provider.script(Say("In Hebrew:\n\nשלום עולם\n\n- אחת\n- שתיים\n\nEnd"))
    ask(support)
    expect(answer(support)).to_contain_text("End")
    is_on_the_right = """(element) => {
      const text = new Range();
      text.selectNodeContents(element);
      return text.getBoundingClientRect().left > innerWidth / 2;
    }"""
    blocks = answer(support).locator("p, li").all()
    assert [block.evaluate(is_on_the_right) for block in blocks] == [False, True, True, True, False]


@pytest.mark.parametrize("rest", [" and more.", "\n\nand\nmore."], ids=["last", "followed"])
def test_an_open_fold_and_a_selection_in_the_growing_paragraph_survive_streaming(site, support, rest):
    gate = site.gate(after=1)
    site.provider.script(Use(lookup), Say(chunks=["Keep **this** and", " more", rest], delay=0.07, hold=gate))
    ask(support)
    line(support).click()
    answer(support).locator("strong").select_text()
    gate.release()
    expect(answer(support)).to_have_text("Keep this and more and more.")
    assert support.evaluate("getSelection().toString()") == "this"
    until_idle(support)
    expect(support.get_by_text("Order 1042 totals 640.00")).to_be_visible()
    assert support.evaluate("getSelection().toString()") == "this"


def test_the_chat_pages_scripts_and_styles_are_at_most_65_kb_gzipped(site, support):
    site.provider.script(Use(lookup), Say(RICH))
    ask(support)
    expect(answer(support)).to_contain_text("End")
    loaded = reload(support).evaluate("performance.getEntriesByType('resource').map(({ name }) => name)")
    files = {url: support.request.get(url).body() for url in loaded if url.endswith((".js", ".css"))}
    assert any("htmx" in url for url in files)
    assert sum(len(gzip.compress(body)) for body in files.values()) <= 65_000
