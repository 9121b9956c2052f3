from playwright.sync_api import expect

from tests.browser.pages import ask, assert_same_after_reload, button, link, reload, until_idle
from tests.fakes.provider import PNG, Code, Draw, Say, Search, Think, Use
from tests.people import eventually, lookup


def switch_on(page, *tools):
    page.locator("#servers-button").click()
    for tool in tools:
        page.get_by_role("switch", name=tool).check()
    page.keyboard.press("Escape")


def test_settings_reach_the_provider_and_a_cut_off_answer_continues(site, support):
    switch_on(support, "Web search")
    button(support, "Chat settings").click()
    support.get_by_label("Temperature").fill("0,5")
    support.get_by_label("Max output tokens").fill("4,096")
    support.get_by_label("Country").fill("de")
    button(support, "Done").click()
    site.provider.script(Say("Once upon", incomplete="max_output_tokens"), Say("a time."))
    ask(support, "Tell a story")
    expect(support.get_by_text("this chat's limit of 4,096 output tokens")).to_be_visible()
    request = site.provider.requests[-1]
    assert (request["temperature"], request["tools"][-1]["user_location"]["country"]) == (0.5, "DE")

    button(support, "Continue").click()
    expect(support.get_by_text("a time.")).to_be_visible()
    expect(button(support, "Continue")).to_have_count(0)
    assert "Once upon" in site.told()

    button(support, "Chat settings").click()
    expect(support.get_by_label("Temperature")).to_have_value("0.5")
    support.get_by_label("Reasoning effort").select_option("low")
    support.get_by_label("Temperature").fill("0,25")
    support.get_by_label("City").press_sequentially("Ber")
    expect(support.get_by_label("Temperature")).to_have_attribute("value", "0.25")  # saved, and pushed back
    support.keyboard.type("lin")
    button(support, "Done").click()
    chat = {"id": support.url.split("/")[-2]}
    eventually(lambda: site.person("support").look(chat)["options"].get("search_city") == "Berlin")


def test_steps_show_while_they_run_and_are_the_same_after_a_reload(site, support):
    searching, coding, writing = site.gate(), site.gate(), site.gate(after=1)
    site.provider.script(
        Use(lookup),
        Think("**Comparing prices**\n\nFirst the market."),
        Say("Looking for mugs", goes_on=True),
        Search("mug <b>prices</b>", ["https://shop.example/mugs", "javascript:alert(1)"], hold=searching),
        Code("print(6 * 7)", "42", files={"report.csv": b"a,b\n"}, chart=PNG, hold=coding),
        Draw("A mug"),
        Say("Here comes [the report](sandbox:/mnt/data/report.csv), by https://shop.example/mugs.", hold=writing),
    )
    switch_on(support, "Web search", "Code interpreter", "Image generation")
    button(support, "Chat settings").click()
    support.get_by_label("Reasoning effort").select_option("low")
    button(support, "Done").click()
    ask(support, "Compare")
    blocks = support.locator(".step > summary .name, .turn > .prose")
    expect(blocks).to_have_text(["Thought", "Looking for mugs", "Searching the web", ""])

    searching.release()
    support.get_by_text("Running code").click()
    expect(support.locator(".step .code")).to_have_text("print(6 * 7)")
    coding.release()
    expect(support.get_by_label("Output", exact=True)).to_be_visible()  # it stayed open
    so_far = ["Thought", "Looking for mugs", "Searched the web", "Ran code", "Made an image", "Here"]
    expect(blocks).to_have_text(so_far)
    reload(support)
    expect(blocks).to_have_text(so_far)

    writing.release()
    until_idle(support)
    expect(support.locator(".produced img")).to_have_count(2)
    expect(support.get_by_role("group", name="Sources").get_by_role("link")).to_have_text(["shop.examplemugs"])
    assert support.request.get(link(support, "the report").get_attribute("href")).body() == b"a,b\n"
    assert_same_after_reload(support)
    support.get_by_text("Searched the web").click()
    expect(support.locator(".step-row").first).to_contain_text("mug <b>prices</b>")
    expect(support.get_by_role("group", name="Pages").get_by_role("link")).to_have_count(1)
