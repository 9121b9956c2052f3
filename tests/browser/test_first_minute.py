"""The demo before it has a model. The download comes from a hub on loopback, and never ends."""

import asyncio
import queue
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from mcp import Client
from mcp.client.oauth import BrowserAuth
from playwright.sync_api import expect

from tests.browser.pages import answer, ask, assert_same_after_reload, button, card, link, until_live, visit
from tests.demo.running import Demo
from tests.fakes.hub import running_hub
from tests.fakes.provider import Say
from tests.people import eventually

CALLS = "SELECT tool, state FROM conversations_call ORDER BY created_at"


@pytest.fixture
def hub(tmp_path):
    with running_hub(tmp_path) as hub:
        hub.files["Qwen/Qwen3-4B-GGUF/Qwen3-4B-Q4_K_M.gguf"] = bytes(12_000_000)
        hub.stalls = (".gguf",)
        yield hub


@pytest.fixture
def demo(tmp_path, hub):
    with Demo(tmp_path) as demo:
        # The model's cache is under XDG_CACHE_HOME on Linux, and under HOME on macOS.
        demo.env |= {**hub.variables, "XDG_CACHE_HOME": str(tmp_path / "cache"), "HOME": str(tmp_path)}
        yield demo


def test_a_visitor_approves_and_connects_an_agent_and_a_model_during_the_download(demo, hub, browsers, provider):
    pytest.importorskip("xllamacpp")
    demo.start("demo")
    page = visit(browsers.open(demo.url), demo.link())
    expect(card(page).first).to_contain_text("Order 1045 of customer-1045@example.com is lost in transit")
    expect(card(page).last).to_contain_text("agent “Pricing bot”")
    expect(page.locator("#demo-model")).to_contain_text(re.compile(r"Downloading Qwen3.* of 12 MB"), timeout=60_000)
    eventually(lambda: "once: 12 MB" in demo.output)

    button(card(page).last, "Approve").click()
    expect(card(page)).to_have_count(1)
    button(page, "Approve").click()
    button(page, "Review it as director").click()
    expect(page.locator(".account")).to_contain_text("director")
    assert demo.rows("SELECT * FROM refunds") == []
    button(until_live(page), "Approve").click()
    expect(page.get_by_text("Refunded $720.00 on order 1045.").first).to_be_visible()
    assert_same_after_reload(page)
    assert demo.rows("SELECT order_id, amount_cents FROM refunds") == [(1045, 72000)]
    assert demo.rows("SELECT price_cents FROM products WHERE sku = 'HOOD-01'") == [(9900,)]

    address = re.search(r'claude mcp add .* "(.+)"', page.locator("pre", has_text="claude").inner_text())[1]
    assert "Refunded so far: $720.00" in read_order_as_agent(address, page.context.new_page())

    assert hub.stalled.wait(20) and list(demo.folder.rglob("*.incomplete"))
    link(page, "Use a model that I have").click()
    page.get_by_label("Provider").select_option("compatible")
    page.get_by_label("API key").fill(provider.api_key)
    page.get_by_label("Base URL").fill(provider.base_url)
    page.get_by_label("Models by name").fill("gpt-4.1")
    button(page, "Connect").click()
    page.wait_for_url("/")
    assert hub.abandoned.wait(20) and not list(demo.folder.rglob("*.incomplete"))
    provider.script(Say("Hello."))
    ask(until_live(page), "Hi")
    expect(answer(page)).to_have_text("Hello.")


def read_order_as_agent(address, tab):
    """As a client that was given only the address: it signs in through the browser."""
    to_open = queue.Queue()

    async def open_url(url):
        to_open.put(url)

    async def read():
        async with Client(address, auth=BrowserAuth("My agent", open_url=open_url)) as client:
            return await client.call_tool("store__get_order", {"order_id": 1045})

    with ThreadPoolExecutor(1) as thread:
        reading = thread.submit(asyncio.run, asyncio.wait_for(read(), 60))
        tab.goto(to_open.get(timeout=30))
        button(tab, "Allow").click()
        return reading.result().content[0].text


def test_it_opens_without_the_local_extra_and_a_restart_replaces_only_calls_that_expired(demo, browsers, tmp_path):
    (tmp_path / "without").mkdir()
    (tmp_path / "without/xllamacpp.py").write_text("raise ModuleNotFoundError('No module named xllamacpp')")
    demo.env["PYTHONPATH"] = str(tmp_path / "without")
    demo.start("demo")
    page = visit(browsers.open(demo.url), demo.link())
    expect(card(page)).to_have_count(2)
    expect(page.locator("#demo-model")).to_contain_text("run bin/setup local")
    expect(link(page, "Use a model that I have")).to_be_visible()
    page.goto(demo.link("auditor"))
    expect(page.locator("main")).to_contain_text("Pricing bot")
    page.close()

    demo.stop()
    demo.rows("UPDATE conversations_call SET expires_at = '2000-01-01 00:00:00' WHERE tool = 'set_price'", "sayso")
    demo.env["OPENAI_API_KEY"], demo.env["SAYSO_MODELS"] = "a-key", "gpt-4.1"
    demo.env["OPENAI_BASE_URL"] = demo.env["HF_ENDPOINT"]
    demo.start("demo")

    def are_renewed():
        calls = demo.rows(CALLS, "sayso")
        return len(calls) == 3 and calls[1][1] != "pending" and calls

    assert eventually(are_renewed)[::2] == [("refund_order", "pending"), ("set_price", "pending")]
    assert demo.rows("SELECT name FROM providers_provider", "sayso") == [("openai",)]
