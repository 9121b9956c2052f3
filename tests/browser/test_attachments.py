"""Files in results and on messages, and a server's prompts and resources, from the composer."""

import pytest
from playwright.sync_api import expect

from tests.browser.axe import assert_accessible
from tests.browser.pages import (
    ask,
    assert_same_after_reload,
    button,
    composer,
    line,
    reload,
    toast,
    until_idle,
    until_in_chat,
)
from tests.browser.site import running_site
from tests.fakes.library import Library
from tests.fakes.provider import Say, Tool, Use
from tests.fakes.raw_mcp import RawServer
from tests.samples import PDF, PNG, WORKBOOK, audio, b64, image, link, png, resource, text

GIVE = """([type, name, data]) => {
  const files = new DataTransfer();
  files.items.add(new File([Uint8Array.from(atob(data), (letter) => letter.charCodeAt())], name));
  const event = type === "paste"
    ? new ClipboardEvent(type, { clipboardData: files, bubbles: true, cancelable: true })
    : new DragEvent(type, { dataTransfer: files, bubbles: true, cancelable: true });
  document.getElementById("message").dispatchEvent(event);
}"""
RESULT = [
    text("Sales rose in May."),
    image(png(320, 160)),
    audio(),
    resource("file:///notes.md", "text/markdown", "# Notes\nAll is well."),
    resource("file:///invoice.pdf", "application/pdf", PDF),
    link("https://example.com/report", "The full report", "Updated each night"),
]


@pytest.fixture(scope="module")
def own_site(chromium, tmp_path_factory):
    """Other tests count on a site with one server."""
    raw = RawServer(result={"content": RESULT, "structuredContent": {"month": "May", "total": 640}})
    with running_site(tmp_path_factory.mktemp("files"), "direct") as site, Library() as library, raw:
        servers = [{"label": "docs", "url": library.url}, {"label": "raw", "url": raw.url}]
        site.product.apply({"servers": servers, "rules": [{"name": "Raw", "server": "raw", "effect": "allow"}]})
        yield site


@pytest.fixture
def site(own_site):
    yield own_site
    own_site.tidy()


def chips(page):
    return page.locator("#drafts [data-discard]")


def choose(page, files):
    button(page, "Attach").click()
    with page.expect_file_chooser() as chooser:
        button(page, "Upload files").click()
    chooser.value.set_files([{"name": name, "mimeType": "", "buffer": data} for name, data in files.items()])


def test_a_results_image_and_audio_play_on_the_page(site, support):
    site.provider.script(Use(Tool("raw", "echo")), Say("Here it is."))
    ask(support, "Show the report")
    expect(support.locator(".glance img")).to_have_js_property("naturalWidth", 320)
    expect(support.locator(".glance audio")).to_have_js_property("duration", 1)
    until_idle(support)
    assert_same_after_reload(support)
    line(support).click()
    expect(support.get_by_label("Result")).to_contain_text("The full report")
    with support.expect_download() as download:
        support.get_by_label("Result").get_by_role("link", name="invoice.pdf").click()
    assert download.value.path().read_bytes() == PDF


def test_files_are_chosen_pasted_and_dropped_and_survive_a_reload(site, support):
    choose(support, {"sales.csv": b"item,price\ntea,3\n", "wrong.txt": b"Not this one"})
    support.evaluate(GIVE, ["paste", "image.png", b64(PNG)])
    support.evaluate(GIVE, ["drop", "invoice.pdf", b64(PDF)])
    expect(chips(support)).to_have_count(4)
    button(support, "Remove wrong.txt").click()
    expect(chips(reload(support))).to_have_count(3)
    composer(support).press("Enter")
    until_idle(until_in_chat(support))
    expect(support.locator(".sent > *")).to_have_count(3)
    expect(support.locator("h1")).to_have_text("sales.csv")
    assert ["tea,3" in site.told(), b64(PNG) in site.told(), "Not this one" in site.told()] == [True, True, False]

    choose(support, {"more.txt": b"One more"})
    expect(chips(support)).to_have_count(1)
    button(support, "Send").click()
    expect(support.locator(".sent").last).to_contain_text("more.txt")
    expect(chips(support)).to_have_count(0)
    expect(chips(support.goto("/") and support)).to_have_count(0)


def test_a_refusal_names_its_cause_and_keeps_the_draft(site, support, browsers):
    browsers.expect_error("422")
    choose(support, {"empty.txt": b"", "big.bin": bytes(20_000_001), "sales.zip": WORKBOOK})
    expect(support.locator(".failed")).to_have_text(
        ["“empty.txt” is empty.", "“big.bin” is larger than the limit of 20 MB."]
    )
    expect(chips(support)).to_have_count(1)
    composer(support).fill("Sum it up")
    for name in ("empty.txt", "big.bin"):
        button(support, f"Remove {name}").click()
    composer(support).press("Enter")
    expect(toast(support)).to_contain_text("cannot read “sales.zip”")
    expect(composer(support)).to_have_value("Sum it up")
    expect(chips(support)).to_have_count(1)


def test_a_message_waits_for_an_upload_which_can_be_cancelled(site, support):
    support.route("**/attachments/", lambda route: None)
    choose(support, {"slow.txt": b"Slow"})
    expect(support.get_by_label("Uploading")).to_be_visible()
    composer(support).fill("Hello")
    composer(support).press("Enter")
    expect(toast(support)).to_contain_text("Wait until")
    button(support, "Remove slow.txt").click()
    composer(support).press("Enter")
    until_idle(until_in_chat(support))
    assert "slow.txt" not in site.told()


def test_a_slash_command_puts_a_prompt_in_the_message(site, support):
    composer(support).press_sequentially("/apol")
    expect(support.get_by_role("listbox").get_by_role("option")).to_have_count(1)
    composer(support).press("Enter")
    support.get_by_label("Customer", exact=True).fill("Zoë <b>")
    assert_accessible(support)
    button(support, "Put in the message").click()
    expect(composer(support)).to_have_value("Write a warm apology to Zoë <b>.")

    composer(support).fill("/")
    composer(support).press("ArrowDown")
    composer(support).press("Tab")
    expect(chips(support)).to_have_count(2)
    expect(composer(support)).to_have_value("User: Sort this complaint.\n\nAssistant: Which order is it about?")
    assert site.provider.requests == []

    composer(support).fill("/etc/hosts")
    expect(support.get_by_text("No prompt matches.")).to_be_visible()
    composer(support).press("Enter")
    expect(until_in_chat(support).locator(".bubble")).to_have_text("/etc/hosts")


def test_resources_are_searched_and_attached(site, support):
    def find(words):
        button(support, "Attach").click()
        button(support, "Attach from a server").click()
        support.get_by_label("Search resources").fill(words)
        support.locator("dialog .offer:visible").click()

    composer(support).fill("Can we refund this?")
    find("refund pol")
    expect(chips(support)).to_contain_text(["policy.md"])
    find("order")
    support.get_by_label("Order ID").fill("1042")
    assert_accessible(support)
    button(support.get_by_role("dialog"), "Attach").click()
    expect(chips(support)).to_have_count(2)
    composer(support).press("Enter")
    until_idle(until_in_chat(support))
    assert all(said in site.told() for said in ("Within 30 days.", "orders://1042", "Can we refund this?"))
