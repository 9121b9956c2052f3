"""Each template, from its card to an answer. Every address is changed to a server on loopback."""

import csv
import io

import pytest
from playwright.sync_api import expect

from tests.browser.pages import APPROVE, answer, button, card, line, link, send, until_idle, until_in_chat, visit
from tests.fakes.provider import Code, Say, Search, Tool, Use
from tests.people import PASSWORD

CATALOG = Tool("shop", "search_shop_catalog", {"query": "yoga mat"})


@pytest.fixture
def adopt(site, page_for, request):
    """As a person of this test's own, so that what a template adds is in no other test's chats."""
    name = request.node.name[:30]
    site.product.apply({"users": [{"username": name, "password": PASSWORD, "private_addresses": True}]})
    page = page_for(name, "/assistants/")

    def start(template, addresses):
        page.get_by_role("link", name=template).click()
        expect(page.locator("[inputmode=url]")).to_have_count(len(addresses))
        for label, address in addresses.items():
            page.get_by_label(label, exact=True).fill(address)
        button(page, "Connect and create").click()
        button(page, "Start a chat").click()
        return until_in_chat(page)

    return start


def offered(site):
    return {tool.get("name", tool["type"]) for tool in site.provider.requests[0]["tools"]}


def test_the_docs_researcher_searches_without_asking(site, adopt, docs):
    page = adopt("Docs researcher", {"Documentation server": docs.url})
    search = Tool("docs", "search_tiktoken_documentation", {"query": "example"})
    site.provider.script(Use(search), Say("Call get_encoding."))
    button(page, "Show me the smallest working example.").click()
    expect(answer(page)).to_have_text("Call get_encoding.")
    assert offered(site) == {"docs__search_tiktoken_documentation", "docs__fetch_tiktoken_documentation"}
    assert (docs.calls, "then encode" in site.told()) == ([(search.name, search.arguments)], True)

    address = page.url
    expect(link(visit(page, "/rules/"), "Edit docs: search_tiktoken_documentation")).to_be_visible()
    link(visit(page, address), "Docs researcher").click()
    expect(page.locator(".assistant-tool")).to_contain_text(["Allowed", "Allowed"])


def test_the_shopping_assistant_browses_freely_and_asks_for_the_cart(site, adopt, shop, docs):
    page = adopt("Shopping assistant", {"Store": shop.origin, "Documentation server": docs.url})
    cart = Tool("shop", "update_cart", {"variant_id": 11, "quantity": 1})
    site.provider.script(Use(CATALOG), Use(cart), Say("It is in your cart."))
    send(page, "Put a yoga mat in my cart")
    expect(card(page)).to_contain_text("Update cart")
    assert (len(offered(site)), shop.count(CATALOG.name), shop.count(cart.name)) == (7, 1, 0)
    button(page, APPROVE).click()
    expect(answer(page)).to_have_text("It is in your cart.")
    assert shop.count(cart.name) == 1


def average_order(files):
    """What the model's code would print, from the file that reached the container."""
    rows = list(csv.DictReader(io.StringIO(files["sales.csv"].decode())))
    revenue = sum(int(row["quantity"]) * float(row["unit_price"]) for row in rows)
    return f"Average order: {revenue / len({row['order_id'] for row in rows}):.2f}"


def test_the_pricing_analyst_uses_a_server_search_code_and_a_file_in_one_turn(site, adopt, shop, tmp_path):
    page = adopt("Pricing analyst", {"Competitor's store": shop.origin})
    with page.expect_download() as download:
        link(page, "a sample").click()
    download.value.save_as(sample := tmp_path / download.value.suggested_filename)
    page.locator("#file-input").set_input_files(sample)
    expect(page.get_by_role("link", name="sales.csv")).to_be_visible()

    site.provider.script(
        Code("print(average_order)", average_order),
        Use(CATALOG),
        Search("cork yoga mat price", ["https://mats.example/cork"]),
        Say("The mat is 25% above [the market](https://mats.example/cork)."),
    )
    button(page, "Compare the prices in my sales file with the market.").click()
    expect(answer(page)).to_contain_text("25% above")
    until_idle(page)
    expect(page.locator(".turn")).to_have_count(1)
    expect(page.locator(".step > summary .name")).to_have_text(["Ran code", "Searched the web"])
    expect(line(page).filter(has_text="Search shop catalog")).to_be_visible()
    page.get_by_text("Ran code").click()
    expect(page.get_by_label("Output", exact=True)).to_contain_text("Average order: 77.80")
    assert offered(site) == {"shop__search_shop_catalog", "shop__get_product_details", "web_search", "code_interpreter"}
    assert (shop.count(CATALOG.name), "64.00 USD" in site.told()) == (1, True)
