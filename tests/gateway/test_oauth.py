import base64
import json
import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from asgiref.sync import async_to_sync
from django.core import serializers
from django.test import Client
from oauth2_provider.models import AccessToken, Application, Grant, RefreshToken

from chatapp.accounts import actions, tokens
from chatapp.accounts.models import SecondFactor, Token, User
from chatapp.audit.models import Entry
from chatapp.gateway.credentials import agent_for, challenge
from chatapp.gateway.oauth import audience, clearing, clients, documents
from chatapp.lib.errors import Forbidden, Refused
from tests.gateway.oauth_client import CALLBACK, ORIGIN, App, query_of, register, way_back

pytestmark = pytest.mark.django_db


def browser_of(user):
    browser = Client()
    browser.force_login(User.objects.get(pk=user.pk))
    return browser


@pytest.fixture
def person():
    return User.objects.create_user("support")


@pytest.fixture
def browser(person):
    return browser_of(person)


@pytest.fixture
def app():
    return App()


def agent(pair, path="/mcp", origin=ORIGIN):
    return agent_for(pair["access_token"], origin, path)


def test_the_challenge_leads_to_both_documents(client):
    for path in ("/mcp", "/mcp/store"):
        resource = client.get(challenge(ORIGIN, path).split('"')[1]).json()
        assert (resource["resource"], resource["authorization_servers"]) == (ORIGIN + path, [ORIGIN])
    server = client.get("/.well-known/oauth-authorization-server").json()
    assert (server["issuer"], server["token_endpoint"]) == (ORIGIN, f"{ORIGIN}/oauth/token")
    assert server["grant_types_supported"] == ["authorization_code", "refresh_token"]
    assert challenge(ORIGIN, '/mcp/a"b\r\n') == challenge(ORIGIN, "/mcp")


def test_a_consent_is_one_audited_agent_through_refreshes_and_signing_in_again(
    app, browser, person, django_assert_num_queries
):
    assert Client().get(app.link()).url.startswith("/accounts/login/?next=/oauth/authorize")
    page = browser.get(app.link(scope="openid decide", prompt="none", approval_prompt="auto"))
    assert 'value="Editor"' in page.text and CALLBACK in page.text and not Token.objects.exists()

    back = query_of(way_back(browser.post(app.link(scope="decide"), {"name": "Laptop"})))
    assert (back["state"], back["iss"]) == ("a b&c", ORIGIN)
    stored = serializers.serialize("json", Grant.objects.all())
    first = app.exchange(back["code"])
    mine = agent(first)
    assert (mine.user, mine.name, mine.scopes, first["scope"]) == (person, "Laptop", ["tools"], "tools")
    assert Entry.objects.get(action="token.consented").actor_id == person.pk
    with django_assert_num_queries(2):
        assert agent(first).user.api_token == mine

    stored += serializers.serialize("json", [*AccessToken.objects.all(), *RefreshToken.objects.all()])
    assert not any(secret in stored for secret in (back["code"], first["access_token"], first["refresh_token"]))
    second, third = app.refresh(first), app.connect(browser, name="Desk")
    assert (agent(first), agent(second), agent(third)) == (mine, mine, mine)
    assert Token.objects.get().name == "Desk"


def test_each_secret_opens_only_what_it_is_for(app, browser, person):
    pair = app.connect(browser)
    reply = Client().get("/api/v1/approvals", headers={"Authorization": f"Bearer {pair['access_token']}"})
    assert (reply.status_code, "opens only the gateway" in reply.text) == (403, True)
    assert agent_for(pair["refresh_token"], ORIGIN, "/mcp") is None
    with pytest.raises(Forbidden, match="API token"):
        agent_for(tokens.create_token(person), ORIGIN, "/mcp")


def test_the_audience_is_checked(app, browser):
    whole, one = app.connect(browser), app.connect(browser, resource=f"{ORIGIN}/mcp/store/")
    paths = ("/mcp", "/mcp/", "/mcp/store", "/mcp/store2")
    assert [bool(agent(whole, path)) for path in paths] == [True, True, True, True]
    assert [bool(agent(one, path)) for path in paths] == [False, False, True, False]
    assert agent(whole, origin="http://localhost") is None

    for wider in (f"{ORIGIN}/mcp", f"{ORIGIN}/mcp/other", "https://other.example/mcp/store"):
        assert app.refresh(one, resource=wider)["error"] == "invalid_target"
    assert [bool(agent(each, path)) for each in [app.refresh(one)] for path in paths] == [False, False, True, False]
    narrowed = app.exchange(app.code(browser), resource=f"{ORIGIN}/mcp/store")
    assert [bool(agent(narrowed, path)) for path in paths] == [False, False, True, False]
    AccessToken.objects.update(resource=[])
    assert agent(whole) is None
    assert audience.canonical("HTTPS://Sayso.example:443/", "https://sayso.example") == "https://sayso.example/mcp"


def test_a_code_works_once_for_its_client_with_its_verifier_and_in_time(app, browser, clock):
    code = app.code(browser)
    for wrong in ({"code_verifier": "x" * 50}, {"code_verifier": ""}, {"redirect_uri": f"{CALLBACK}2"}):
        assert "error" in app.exchange(code, **wrong)
    assert App().exchange(code)["error"] == "invalid_grant"
    assert app.exchange(Grant.objects.get().code)["error"] == "invalid_grant"
    basic = {"Authorization": "Basic " + base64.b64encode(f"{app.id}:".encode()).decode()}
    pair = app.exchange(code, headers=basic, client_id="")
    assert agent(pair) and app.exchange(code, code_verifier="x" * 50)["error"] == "invalid_grant"

    late = app.code(browser)
    clock.shift(timedelta(hours=1))
    assert app.exchange(late)["error"] == "invalid_grant"
    assert agent(pair) is None and agent(app.refresh(pair))


def test_a_second_use_of_a_code_ends_all_that_came_of_the_first(app, browser):
    code, elsewhere = app.code(browser), app.connect(browser)
    first = app.exchange(code)
    pairs = [first, app.refresh(first)]
    assert App().exchange(code)["error"] == "invalid_grant" and all(map(agent, pairs))
    assert app.exchange(code)["error"] == "invalid_grant"
    assert [(agent(pair), app.refresh(pair)["error"]) for pair in pairs] == [(None, "invalid_grant")] * 2
    assert agent(elsewhere)


def test_sessions_may_refresh_together_but_a_later_second_use_ends_them_all(app, browser, clock):
    first, elsewhere = app.connect(browser), app.connect(browser)
    pairs = [first, app.refresh(first), app.refresh(first)]
    assert all(map(agent, pairs))
    clock.shift(timedelta(seconds=61))
    pairs.append(app.refresh(pairs[1]))
    assert [app.refresh(pair)["error"] for pair in pairs] == ["invalid_grant"] * 4
    assert not any(map(agent, pairs)) and agent(elsewhere)
    app.refresh(elsewhere)
    assert App().refresh(elsewhere)["error"] == "invalid_grant"


@pytest.mark.parametrize("kind", ["access_token", "refresh_token"])
def test_a_client_gives_up_its_own_secrets(app, browser, kind):
    pair = app.refresh(earlier := app.connect(browser))
    assert App().post("/oauth/revoke", token=pair[kind]).status_code == 200 and agent(pair)
    assert app.post("/oauth/revoke", token=pair[kind]).status_code == 200
    for each in (earlier, pair):
        assert agent(each) is None and app.refresh(each)["error"] == "invalid_grant"


@pytest.mark.parametrize("way", ["revoked", "shut out", "shut out in bulk"])
def test_what_a_consent_had_stays_dead_after_a_new_one(app, browser, person, way):
    pair, unspent = app.connect(browser), app.code(browser)
    colleagues = app.connect(browser_of(User.objects.create_user("finance-1")))
    old = agent(pair)
    if way == "revoked":
        browser.post(f"/agents/{old.pk}/revoke/")
    for person.is_active in (False, True):
        if way == "shut out":
            actions.save_user(person, None, None)
        elif way == "shut out in bulk":
            User.objects.filter(pk=person.pk).update(is_active=person.is_active)

    def check_dead():
        assert agent(pair) is None
        assert app.refresh(pair)["error"] == app.exchange(unspent)["error"] == "invalid_grant"

    check_dead()
    assert agent(app.connect(browser_of(person))).pk != old.pk
    check_dead()
    assert agent(colleagues)


def test_deleting_a_person_takes_only_their_secrets(app, browser, person):
    admin = User.objects.create_superuser("admin", password="a long password")
    theirs, admins = app.refresh(app.connect(browser)), app.connect(browser_of(admin))
    app.code(browser)
    assert browser_of(admin).post(f"/admin/accounts/user/{person.pk}/delete/", {"post": "yes"}).status_code == 302
    assert agent(theirs) is None and agent(admins)
    assert [model.objects.count() for model in (Grant, AccessToken, RefreshToken)] == [0, 1, 1]


def test_denying_tells_the_client_and_makes_no_agent(app, browser):
    back = query_of(way_back(browser.post(app.link(), {"deny": ""})))
    assert back == {"error": "access_denied", "state": "a b&c", "iss": ORIGIN}
    assert not Token.objects.exists() and not Grant.objects.exists()


def test_consent_needs_a_name_our_own_form_and_the_second_factor(app, browser, person):
    assert 'class="error"' in browser.post(app.link(), {"name": " "}).text
    forged = Client(enforce_csrf_checks=True)
    forged.force_login(person)
    assert forged.post(app.link(), {"name": "Laptop"}).status_code == 403
    app.connect(browser)
    SecondFactor.objects.create(user=person, secret="A" * 32)
    for each in (app, App()):
        page = browser.post(each.link(), {"name": "Kept"})
        assert "Enter one on your account page" in page.text and 'value="Kept"' in page.text
    assert Token.objects.get().name == "Laptop" and not Grant.objects.exists()


def test_a_bad_request_for_consent_says_why_and_leads_nowhere_without_a_click(app, browser):
    for change, words, error in [
        ({"client_id": "unknown"}, "does not know this client", None),
        ({"client_id": "\0"}, "control character", None),
        ({"client_id": "https://[/x"}, "not a valid address", None),
        ({"redirect_uri": "https://other.example/callback"}, "not one that this client registered", None),
        ({"redirect_uri": "http://localhost:port/callback"}, "not one that this client registered", None),
        ({"state": "s" * 2001}, "longer than 2000", None),
        ({"response_type": "token"}, "response_type", "unsupported_response_type"),
        ({"code_challenge": None}, "S256", "invalid_request"),
        ({"code_challenge_method": "plain"}, "S256", "invalid_request"),
        ({"resource": "https://other.example/mcp"}, f"{ORIGIN}/mcp", "invalid_target"),
        ({"resource": f"{ORIGIN}/api/v1"}, f"{ORIGIN}/mcp", "invalid_target"),
    ]:
        page = browser.post(app.link(**change), {"name": "Laptop"})
        assert (page.status_code, words in page.text, "Refresh" in page) == (400, True, False), change
        assert (f"error={error}" in page.text) if error else ("Back to the client" not in page.text)
    assert not Token.objects.exists()


def test_a_bad_request_for_secrets_gets_an_oauth_error(app):
    for form, error in [
        ({"grant_type": "client_credentials"}, "unsupported_grant_type"),
        ({"grant_type": "password", "username": "support", "password": "x"}, "unsupported_grant_type"),
        ({"grant_type": "authorization_code"}, "invalid_request"),
        ({"grant_type": "refresh_token", "refresh_token": "é"}, "invalid_grant"),
        ({"grant_type": "refresh_token", "refresh_token": "x", "client_id": "\0"}, "invalid_request"),
        ({"grant_type": "refresh_token", "refresh_token": "x", "client_id": "unknown"}, "invalid_client"),
        ({"grant_type": "refresh_token", "refresh_token": "x", "client_id": ""}, "invalid_client"),
    ]:
        assert app.post("/oauth/token", **form).json()["error"] == error, form
    for path in ("/oauth/token", "/oauth/revoke"):
        form = {"grant_type": "refresh_token", "refresh_token": "x", "token": "x"}
        assert app.post(path, headers={"Authorization": "Basic \xe9"}, **form).json()["error"] == "invalid_client"


def test_a_parameter_may_be_repeated_only_with_the_same_value(app, browser):
    link = f"{app.link(resource=f'{ORIGIN}/mcp')}&resource={ORIGIN}/mcp"
    assert [browser.get(link + more).status_code for more in ("", "/store")] == [200, 400]


@pytest.mark.parametrize(
    ("registered", "used"),
    [
        ("http://localhost/callback", "http://localhost:50123/callback"),
        ("http://127.0.0.1:33418", "http://127.0.0.1:50123"),
        ("http://[::1]:8/callback", "http://[::1]:9/callback"),
        ("https://editor.example/back?tenant=1",) * 2,
        ("cursor://anysphere.cursor-mcp/oauth/callback",) * 2,
        ("vscode://vscode.github-authentication/did-authenticate",) * 2,
        ("com.example.app:/callback",) * 2,
    ],
)
def test_the_redirects_of_common_clients_work(browser, registered, used):
    app = App(register(redirect_uris=[registered]).json()["client_id"], used)
    back = way_back(browser.post(app.link(), {"name": "Laptop"}))
    assert back.startswith(used) and agent(app.exchange(query_of(back)["code"]))


def test_a_registration_is_checked_and_is_always_public(client):
    unsafe = ["javascript:alert(1)", "data:text/html,x", "file:///x", "http://editor.example/", "https://a.example/#x"]
    unsafe += ["https://a.example\\@b.example/", "https://a@b.example/", "https://a.example/ https://b.example/", 1]
    for uris in [*([uri] for uri in unsafe), [], CALLBACK, [CALLBACK] * 11]:
        assert register(redirect_uris=uris).json()["error"] == "invalid_redirect_uri", uris
    for wrong in ({"client_name": 1}, {"grant_types": ["client_credentials"]}, {"logo_uri": "x" * 16_000}):
        assert register(**wrong).json()["error"] == "invalid_client_metadata"
    for body in (b"[]", b"\xff", b"[" * 9000):
        assert client.post("/oauth/register", body, content_type="application/json").status_code == 400
    assert not Application.objects.exists()

    grants = ["authorization_code", "urn:ietf:params:oauth:grant-type:device_code"]
    made = register(client_name="A\u202e\ud800", token_endpoint_auth_method="client_secret_post", grant_types=grants)
    assert (made.status_code, made.json()["token_endpoint_auth_method"]) == (201, "none")
    assert "\u202e" not in made.json()["client_name"] and "client_secret" not in made.json()


def test_registrations_are_limited_for_each_address():
    body = json.dumps({"redirect_uris": [CALLBACK]}).encode()
    for _ in range(60):
        clients.register(body, "127.0.0.1")
    reply = register()
    assert (reply.status_code, "Retry-After" in reply) == (429, True)
    assert clients.register(body, "127.0.0.2")["client_name"] == "MCP client"


def test_the_sweep_clears_only_what_can_no_longer_be_used(app, browser, clock):
    pair, unused = app.refresh(app.connect(browser)), App()
    app.code(browser)
    assert not clearing.is_due()
    clock.shift(timedelta(days=8))
    assert clearing.is_due()
    clearing.clear()
    assert not clearing.is_due() and not Application.objects.filter(client_id=unused.id).exists()
    assert [model.objects.count() for model in (Grant, AccessToken, RefreshToken)] == [0, 1, 1]
    pair = app.refresh(pair)
    assert agent(pair)

    clock.shift(timedelta(days=91))
    assert app.refresh(pair)["error"] == "invalid_grant"
    clearing.clear()
    assert [model.objects.count() for model in (Application, AccessToken, RefreshToken)] == [1, 0, 0]


def test_with_oauth_off_only_tokens_work(app, browser, person, settings):
    pair = app.connect(browser)
    settings.AGENT_OAUTH = False
    assert challenge(ORIGIN, "/mcp") == "Bearer" and agent(pair) is None
    for path in ("/.well-known/oauth-authorization-server", "/.well-known/oauth-protected-resource/mcp", app.link()):
        assert browser.get(path).status_code == 404
    assert register().status_code == 404 and app.refresh(pair)["error"] == "not_found"
    assert agent_for(tokens.create_agent(person, "Script"), ORIGIN, "/mcp")
    page = browser.get("/agents/").text
    assert "Connect by signing in" not in page and "Does not work" in page


def test_a_client_may_be_known_by_its_document_which_only_a_signed_in_person_has_fetched(browser, monkeypatch, clock):
    app, fetched = App("https://editor.example/client.json"), []
    document = {"client_id": app.id, "client_name": "<b>Editor", "redirect_uris": ["http://localhost/callback"]}

    async def fetch(url):
        fetched.append(url)
        return json.dumps(document).encode()

    monkeypatch.setattr(documents, "fetch", fetch)
    Client().get(app.link())
    assert app.exchange("guess")["error"] == "invalid_client" and fetched == []
    page = browser.get(app.link()).text
    assert "comes from <strong>editor.example" in page and "&lt;b&gt;Editor" in page and "<b>" not in page
    assert agent(app.connect(browser)).client_id == app.id and fetched == [app.id]

    clock.shift(clients.DOCUMENT_LIFE)
    document["redirect_uris"] = ["https://editor.example/back"]
    assert "not one that this client registered" in browser.get(app.link()).text
    assert "for another client_id" in browser.get(App("https://editor.example/copy.json").link()).text


@pytest.fixture
def publisher():
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(302 if self.path == "/moved" else 200)
            self.send_header("Location", "/client.json")
            self.end_headers()
            self.wfile.write(b"{}")

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"127.0.0.1:{server.server_port}", asked
        server.shutdown()


def test_a_document_is_fetched_from_no_private_address_and_through_no_redirect(publisher):
    host, asked = publisher
    admin = browser_of(User.objects.create_superuser("admin"))
    assert "at a private address" in admin.get(App(f"https://{host}/client.json").link()).text

    fetch = async_to_sync(documents.fetch)
    with pytest.raises(Refused, match="private address"):
        fetch(f"http://{host}/client.json")
    assert fetch(f"http://{host}/client.json", allow_private=True) == b"{}"
    with pytest.raises(Refused, match="status 302"):
        fetch(f"http://{host}/moved", allow_private=True)
    assert asked == ["/client.json", "/moved"]
