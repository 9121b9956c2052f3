"""An answer on its way, and what a reader may do meanwhile."""

import signal

import pytest
from playwright.sync_api import expect

from tests.browser.pages import (
    APPROVE,
    answer,
    ask,
    assert_same_after_reload,
    button,
    card,
    composer,
    reload,
    second_tab,
    send,
    until_idle,
)
from tests.fakes.provider import Cut, Say, Tool, Use

RECORD = """() => {
  window.seen = [];
  const thread = document.getElementById("thread");
  new MutationObserver(() => seen.push(thread.querySelector(".prose")?.textContent ?? ""))
    .observe(thread, { childList: true, characterData: true, subtree: true });
}"""


def paragraphs(first, last):
    return "".join(f"Paragraph {number}.\n\n" for number in range(first, last + 1))


def test_stop_keeps_the_text_so_far_and_the_chat_goes_on(site, support):
    site.provider.script(Say("One two three four", hold=site.gate(after=2)), Say("Next answer."))
    ask(support)
    expect(answer(support)).to_have_text("One two")
    button(support, "Stop").click()
    expect(support.get_by_text("Stopped", exact=True)).to_be_visible()
    expect(answer(support)).to_have_text("One two")
    until_idle(support)
    assert_same_after_reload(support)
    send(support, "Go on")
    expect(answer(support)).to_have_text("Next answer.")


def test_a_reload_and_a_second_tab_pick_up_the_stream(site, support):
    gate = site.gate(after=2)
    site.provider.script(Say(chunks=["First.\n\n", "Second\n", "half.\n\n", "Third."], hold=gate))
    ask(support)
    expect(answer(support)).to_have_text("First. Second")
    tabs = [reload(support), second_tab(support)]
    for tab in tabs:
        expect(answer(tab)).to_have_text("First. Second")
    gate.release()
    for tab in tabs:
        expect(answer(tab)).to_have_text("First. Second half. Third.")


def test_a_turn_finishes_with_its_tab_closed(site, support, page_for):
    gate = site.gate(after=1)
    site.provider.script(Say("Nobody is watching.", hold=gate))
    ask(support)
    expect(answer(support)).to_have_text("Nobody")
    address = support.url
    support.close()
    gate.release()
    assert site.person("support").wait({"id": address.split("/")[-2]})["error"] is None
    expect(answer(page_for("support", address))).to_have_text("Nobody is watching.")


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL], ids=lambda how: how.name)
def test_a_page_reconnects_after_a_restart_and_its_card_still_works(site, support, browsers, how):
    browsers.expect_error("ERR_CONNECTION_|WebSocket|htmx:ws:error|Failed to fetch")
    site.provider.script(Use(Tool("store", "echo", {"text": "hi"})), Say("Back again."))
    ask(support)
    expect(card(support)).to_be_visible()
    composer(support).fill("A draft")

    site.product.stop(how)
    try:
        expect(support.get_by_text("Connection lost")).to_be_visible()
        button(support, APPROVE).click()
        expect(support.get_by_text("Sayso did not answer")).to_be_visible()
    finally:
        site.product.start()
    expect(support.get_by_text("Connection lost")).to_be_hidden()

    button(support, APPROVE).click()
    expect(answer(support)).to_have_text("Back again.")
    expect(composer(support)).to_have_value("A draft")
    assert site.ledger.count("echo") == 1


def test_an_answer_that_is_cut_off_says_so_and_can_be_tried_again(site, support):
    site.provider.script(Cut("Half an"), Say("A whole answer."))
    ask(support)
    expect(support.locator("[data-failure=model]")).to_contain_text("The model did not finish.")
    expect(answer(support)).to_have_text("Half an")
    button(support, "Try again").click()
    expect(support.locator(".prose")).to_have_text(["A whole answer."])
    expect(support.locator("[data-failure]")).to_have_count(0)
    until_idle(support)
    assert_same_after_reload(support)


def test_a_refused_key_is_named_and_the_raw_error_is_folded(site, support):
    site.provider.fail_next(401)
    ask(support)
    failure = support.locator("[data-failure=model]")
    expect(failure.locator("p")).to_contain_text("key")
    expect(failure.locator("pre")).to_be_hidden()
    button(support, "Try again").click()
    expect(answer(support)).to_have_text("Done.")


def test_dollar_signs_are_text(site, support):
    site.provider.script(Say("Refund **$1.50** now and $4 later"))
    ask(support)
    expect(answer(support)).to_have_text("Refund $1.50 now and $4 later")
    expect(answer(support).locator("strong")).to_have_text("$1.50")


def test_markers_that_have_half_arrived_never_show(site, support):
    gate = site.gate()
    # The delay is longer than a frame, so that each chunk is drawn.
    site.provider.script(Say(chunks=["Hi *", "*bo", "ld*", "*\n\n", *"```\nx\n```", "\n\nEnd"], delay=0.07, hold=gate))
    ask(support)
    support.evaluate(RECORD)
    gate.release()
    expect(answer(support)).to_have_text("Hi bold x End")
    seen = support.evaluate("seen")
    assert seen
    assert [text for text in seen if "*" in text or "`" in text] == []


def test_text_selected_while_an_answer_streams_is_still_selected_at_its_end(site, support):
    gate = site.gate(after=1)
    site.provider.script(Say(chunks=["Keep me.\n\nMore\n", "text.\n\n", "End"], hold=gate))
    ask(support)
    first = support.locator(".streaming > p").element_handle()
    first.select_text()
    gate.release()
    expect(answer(support)).to_have_text("Keep me. More text. End")
    until_idle(support)
    assert support.evaluate("getSelection().toString().trim()") == "Keep me."


def test_scrolling_up_holds_the_view_and_a_button_jumps_to_the_end(site, support):
    gate = site.gate(after=1)
    site.provider.script(Say(chunks=[paragraphs(1, 60), paragraphs(61, 120)], hold=gate))
    ask(support)
    expect(support.get_by_text("Paragraph 60.")).to_be_in_viewport()
    support.get_by_text("Paragraph 60.").hover()
    support.mouse.wheel(0, -10_000)
    expect(support.get_by_text("Paragraph 1.")).to_be_in_viewport()

    gate.release()
    expect(answer(support)).to_contain_text("Paragraph 120.")
    until_idle(support)
    expect(support.get_by_text("Paragraph 1.")).to_be_in_viewport()
    button(support, "Jump to the end").click()
    expect(support.get_by_text("Paragraph 120.")).to_be_in_viewport()


def test_images_are_links_and_html_is_text(site, support):
    elsewhere = site.ledger.origin
    text = f"![chart]({elsewhere}/a.png) ![logo][1] <img src='{elsewhere}/c.png'>\n\n[1]: {elsewhere}/b.png\n\nEnd"
    site.provider.script(Say(text))
    fetched = []
    support.on("request", lambda request: fetched.append(request.url))
    ask(support)
    expect(answer(support)).to_contain_text("End")
    until_idle(support)
    for name in "ab":
        expect(answer(support).locator(f"a[href='{elsewhere}/{name}.png']")).to_be_visible()
    expect(answer(support).locator("img")).to_have_count(0)
    assert [url for url in fetched if not url.startswith(site.url)] == []


def test_a_list_too_long_to_render_for_each_frame_streams_whole_and_ends_where_the_text_does(site, support):
    items = [f"- Item **{number}** of many\n" for number in range(600)]
    chunks = ["".join(items[start : start + 50]) for start in range(0, 600, 50)]
    chunks += ["\nAfter.\n\n" + "More words. " * 200 + "\n\nThe", " very", " end"]
    gate = site.gate(after=len(chunks))
    site.provider.script(Say(chunks=[*chunks, "."], delay=0.07, hold=gate))
    ask(support)
    expect(support.locator(".streaming > ul > li > strong")).to_have_count(600)
    expect(support.locator(".streaming")).to_contain_text("More words. The very end")
    gate.release()
    until_idle(support)
    assert_same_after_reload(support)
