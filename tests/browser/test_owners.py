"""An owner acts for a service account, from the queue."""

import httpx
from playwright.sync_api import expect

from tests.browser.axe import assert_accessible
from tests.browser.pages import assert_same_after_reload, button, visit
from tests.people import PASSWORD, eventually

ACCOUNTS = [
    {"username": "nightly", "service": True, "owners": "Platform"},
    {"username": "owner", "password": PASSWORD, "groups": ["Platform"]},
]


def echo(site, secret, text):
    message = {"name": "store__echo", "arguments": {"text": text}}
    headers = {"Authorization": f"Bearer {secret}", "Accept": "application/json, text/event-stream"}
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": message}
    return httpx.post(f"{site.url}/mcp", json=body, headers=headers, timeout=30, trust_env=False).text


def test_a_call_reaches_an_owners_open_queue_and_they_grant_it_to_that_agent(site, page_for):
    site.product.apply({"users": ACCOUNTS})
    secret = site.product.run("token", "nightly", "--scope", "tools", "--name", "Reconciler").stdout.strip()
    page = page_for("owner", "/approvals/")
    expect(page.get_by_text("Nothing needs you")).to_be_visible()

    assert "Platform" in echo(site, secret, "First")
    expect(page.locator("#waiting-count")).to_have_text("1 waiting")
    expect(page.locator("#queue-detail")).to_contain_text("one person from Platform")
    assert_accessible(page)
    assert_same_after_reload(page)

    button(page, "Stop asking").click()
    expect(button(page, "Approve for this chat")).to_have_count(0)
    button(page, "Always for this agent").click()
    expect(page.locator("#queue-detail")).to_contain_text("What came back")
    echo(site, secret, "Second")
    eventually(lambda: site.ledger.count("echo") == 2)

    grants = visit(page, "/rules/").locator("#grants")
    expect(grants).to_contain_text("For the agent “Reconciler” of nightly, by owner")
    button(grants, "Revoke").click()
    expect(grants).to_have_count(0)
