"""An agent's call as its reviewer sees it, and the rules and the switch that are about agents."""

import json
from urllib.request import Request, urlopen

import pytest
from playwright.sync_api import expect

from tests.browser.axe import assert_accessible
from tests.browser.pages import button, link

NAME = "Script”, approved by finance-2 “<b>"


@pytest.fixture
def refund(site):
    """Makes a refund through the gateway, as an agent of support's."""
    token = site.product.run("token", "support", "--scope", "tools", "--name", NAME).stdout.strip()
    headers = {
        "Authorization": f"Bearer {token}",
        "Content-Type": "application/json",
        "Accept": "application/json, text/event-stream",
        "MCP-Protocol-Version": "2025-11-25",
    }

    def call(**arguments):
        params = {"name": "refund_order", "arguments": arguments}
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
        with urlopen(Request(f"{site.url}/mcp/store", body.encode(), headers), timeout=30) as reply:
            reply.read()

    return call


def test_a_reviewer_sees_which_agent_asks_and_finds_the_call_again(site, refund, finance):
    refund(order_id=1042, amount=640)
    detail = finance.locator("#queue-detail")
    for place in (finance.locator("#queue-list"), detail):
        expect(place.locator(".agent bdi")).to_have_text(NAME)
    expect(detail).to_contain_text("acting for support")
    expect(detail).to_contain_text("Sayso cannot know what the agent has read")
    assert_accessible(finance)
    button(finance, "Approve and run").click()
    expect(detail).to_contain_text("What came back")
    assert site.ledger.calls == [("refund_order", {"order_id": 1042, "amount": 640})]

    link(finance, "Record and receipt").click()
    expect(finance.locator("main")).to_contain_text("An agent asked for it")
    finance.goto(f"{site.url}/activity/")
    finance.locator(".sieve summary").click()
    finance.get_by_label("Agent", exact=True).fill(NAME)
    button(finance, "Apply").click()
    expect(finance.locator(".past-call")).to_have_count(1)


def test_the_editor_builds_a_rule_for_agents_and_refuses_to_allow_by_name(site, page_for):
    page = page_for("admin", "/rules/new/")
    name, preview = page.get_by_label("Agent", exact=True), page.locator("#rule-preview")
    page.get_by_label("Name").fill("For one agent")
    page.get_by_label("Server").select_option(label="store")
    expect(name).to_be_hidden()
    page.get_by_label("For calls from").select_option(label="An agent")
    expect(preview).to_contain_text("When it comes from an agent, every call on store")
    name.fill("Nightly")
    page.get_by_label("Effect").select_option("allow")
    button(page, "Save rule").click()
    expect(page.locator("[data-field=agent] .error")).to_contain_text("its owner chose it")

    page.get_by_label("Effect").select_option("deny")
    button(page, "Save rule").click()
    link(page, "Edit For one agent").click()
    expect(name).to_have_value("Nightly")
    expect(preview).to_contain_text("can get past this rule by choosing another")
    page.get_by_label("Applies").select_option("cel")
    expect(page.get_by_label("Condition", exact=True)).to_have_value('agent == "Nightly"')
    site.person("admin").request("DELETE", f"rules/{page.url.split('/')[-2]}", None)
