"""Connecting an agent with a token and by signing in, and revoking it."""

import json
import tomllib

import httpx
import pytest
from playwright.sync_api import expect
from starlette.responses import PlainTextResponse, RedirectResponse

from tests.browser.pages import PHONE, button, link, sign_in, toast, until_live, visit
from tests.fakes.server import LoopbackServer
from tests.gateway.oauth_client import VERIFIER, App, query_of


class Callback(LoopbackServer):
    """Like an editor's website, it passes the browser on."""

    async def respond(self, request):
        if request.url.path == "/callback":
            return RedirectResponse(f"/done?{request.url.query}")
        return PlainTextResponse("Done")


@pytest.fixture
def http(site):
    with httpx.Client(base_url=site.url, trust_env=False, verify=False, timeout=30) as client:
        yield client


def ping(http, secret):
    headers = {"Authorization": f"Bearer {secret}", "Accept": "application/json, text/event-stream"}
    return http.post("/mcp", json={"jsonrpc": "2.0", "id": 1, "method": "ping"}, headers=headers).status_code


def copied(page, client):
    page.locator("summary", has_text=client).click()
    button(page, f"Copy {client}").click()
    return page.evaluate("navigator.clipboard.readText()")


def test_a_token_is_made_shown_once_used_and_revoked(site, page_for, http):
    page = page_for("outsider", permissions=["clipboard-read"])
    link(page, "Agents").click()
    expect(until_live(page).get_by_text("No agents yet")).to_be_visible()
    page.get_by_label("Name").fill("Nightly <b>job")
    button(page, "Create token").click()
    secret = page.locator("#secret").inner_text()
    assert ping(http, secret) == 200

    address = f"{site.url}/mcp"
    assert json.loads(copied(page, "Cursor"))["mcpServers"]["sayso"]["url"] == address
    assert json.loads(copied(page, "VS Code"))["servers"]["sayso"]["url"] == address
    assert tomllib.loads(copied(page, "Codex"))["mcp_servers"]["sayso"]["url"] == address
    page.reload()
    expect(page.get_by_text("is shown only once")).to_be_visible()
    link(page, "Done").click()
    expect(page.locator(".row", has_text="Nightly <b>job")).to_contain_text("Last used")
    button(page, "Revoke Nightly <b>job").click()
    expect(toast(page)).to_contain_text("no longer works")
    assert ping(http, secret) == 401


def test_a_person_signs_in_consents_and_lands_at_the_client(site, browsers, http):
    with Callback() as callback:
        back = f"{callback.origin}/callback"
        app = App(http.post("/oauth/register", json={"redirect_uris": [back]}).json()["client_id"], back)
        page = browsers.open(site.url, **PHONE)
        page.goto(app.link())
        sign_in(page, "support")
        button(page, "Deny").click()
        page.wait_for_url(f"{callback.origin}/done?error=access_denied*")

        page.goto(app.link())
        page.get_by_label("Name").fill("Laptop")
        button(page, "Allow").click()
        page.wait_for_url(f"{callback.origin}/done?code=*")
    form = {"grant_type": "authorization_code", "client_id": app.id, "code_verifier": VERIFIER, "redirect_uri": back}
    secret = http.post("/oauth/token", data={**form, "code": query_of(page.url)["code"]}).json()["access_token"]
    assert ping(http, secret) == 200
    button(visit(page, "/agents/"), "Revoke Laptop").click()
    expect(toast(page)).to_contain_text("no longer works")
    assert ping(http, secret) == 401
