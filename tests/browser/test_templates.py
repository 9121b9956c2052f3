"""Each template, from its card to an answer. Every address is changed to a server on loopback."""


import pytest
from playwright.sync_api import expect

from tests.browser.pages import APPROVE, answer, button, card, link, send, until_in_chat, visit
from tests.fakes.provider import Say, Tool, Use
from tests.fakes.storefront import Docs, Storefront
from tests.people import PASSWORD

CATALOG = Tool("shop", "search_shop_catalog", {"query": "yoga mat"})


@pytest.fixture
def docs():
    with Docs() as server:
        yield server


@pytest.fixture
def shop():
    with Storefront() as server:
        yield server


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
