import httpx
import pytest

from chatapp.servers.mcp import network
from tests.fakes.ledger import Ledger
from tests.fakes.oauth import GuardedLedger
from tests.fakes.raw_mcp import RawServer, StaticServer
from tests.network.conftest import behind
from tests.people import lookup
from tests.servers.test_client import call, listing, problem
from tests.servers.test_sign_in import declare, path


@pytest.fixture
def raw(stack):
    return stack.enter_context(RawServer())


@pytest.fixture
def ledger(settings, stack):
    settings.PUBLIC_URL = "http://127.0.0.1:8000"  # only named: the test client takes the way back
    return stack.enter_context(GuardedLedger())


@behind("http", "https", "socks")
@pytest.mark.parametrize("url", ["https://store.test/mcp", "http://store.test/mcp"])
def test_a_server_that_only_the_proxy_knows_is_listed_and_called(company, raw, url):
    company.publish("store.test", raw.port)
    found = listing(url)
    assert (found.final_url, found.is_public) == (url, False)
    assert (call(url).state, len(raw.calls)) == ("succeeded", 1)


@behind("http")
@pytest.mark.parametrize("transport", ["http", "sse"])
def test_the_sdks_own_server_works_through_the_proxy(company, stack, transport):
    ledger = stack.enter_context(Ledger(transport=transport))
    company.publish("store.test", ledger.port)
    url = ledger.url.replace(ledger.origin, "https://store.test")
    assert call(url, arguments={"text": "hi"}, transport=listing(url).transport).result == "hi"


@behind("http")
def test_a_sign_in_and_its_calls_go_through_the_proxy(company, direct):
    ledger, own_origin = direct.ledger, direct.ledger.origin
    company.publish("store.test", ledger.port)
    ledger.origin = "https://store.test"
    declare(direct)
    browser = direct.browser("admin")
    page = browser.post(path("sign-in/"))["HX-Redirect"].replace(ledger.origin, own_origin)
    back = httpx.get(f"{page}&who=clerk", trust_env=False).headers["location"]
    assert "You are signed in" in browser.get(back, follow=True).text
    assert (direct.propose(lookup)[1]["state"], ledger.callers) == ("succeeded", ["clerk"])


@pytest.mark.parametrize("mood", ["willing", "abrupt"])
def test_a_call_whose_tunnel_is_not_opened_is_known_to_be_unsent(company, raw, mood, monkeypatch):
    company.publish("store.test", raw.port)
    read = network._message_in

    def close_the_way(request):
        if read(request).get("method") == "tools/call":
            company.proxy.routes, company.proxy.mood = {}, mood
        request.headers["Connection"] = "close"  # Each request then needs a tunnel of its own.
        return read(request)

    monkeypatch.setattr(network, "_message_in", close_the_way)
    outcome = call("https://store.test/mcp")
    assert (outcome.state, outcome.unsent, raw.calls) == ("failed", True, [])
    assert f"The proxy at 127.0.0.1:{company.proxy.port} made no connection" in outcome.note


@behind("http")
@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_proxy_that_refuses_its_password_is_named(company, scheme):
    company.proxy.credentials = "sayso:another"
    assert "made no connection: 407" in problem(f"{scheme}://store.test/mcp").message


@behind("http")
def test_a_host_in_no_proxy_is_reached_directly(company, raw, names, monkeypatch):
    monkeypatch.setenv("no_proxy", ".corp.test")
    names["wiki.corp.test"] = "127.0.0.1"
    assert (len(listing(f"http://wiki.corp.test:{raw.port}/mcp").tools), company.proxy.asked) == (1, [])


@behind("http")
def test_the_guard_asks_the_proxy_for_no_private_or_unknown_name(company, raw, names):
    company.publish("store.test", raw.port)
    assert "cannot look up" in problem("https://store.test/mcp", allow_private=False).message
    names["store.test"] = "127.0.0.1"
    assert "This address is private" in problem("https://store.test/mcp", allow_private=False).message
    assert company.proxy.asked == []


def test_the_guard_asks_the_proxy_for_the_address_that_it_checked(company, raw, names, secure, monkeypatch, stack):
    """Everything here is on loopback, so one of its addresses is passed off as public."""
    monkeypatch.setattr("chatapp.servers.mcp.network.is_public", lambda address: address == "127.0.0.9")
    names |= {"store.test": "127.0.0.9", "other.test": "127.0.0.9", "inside.test": "127.0.0.1"}
    company.proxy.routes["127.0.0.9:443"] = secure(raw.port, "store.test")
    found = listing("https://store.test/mcp", allow_private=False)
    assert (found.final_url, found.is_public) == ("https://store.test/mcp", True)
    assert "certificate is not trusted" in problem("https://other.test/mcp", allow_private=False).message

    moved = stack.enter_context(StaticServer(307, headers={"Location": "https://inside.test/mcp"}))
    company.proxy.routes["127.0.0.9:443"] = secure(moved.port, "store.test")
    problem("https://store.test/mcp", allow_private=False)
    assert (moved.requests[0].headers["host"], set(company.proxy.asked)) == ("store.test", {"127.0.0.9:443"})


@pytest.mark.parametrize("variable", [None, "SSL_CERT_FILE"])
def test_a_server_under_a_private_ca_is_reached_once_that_is_trusted(raw, secure, trust, variable):
    url = f"https://127.0.0.1:{secure(raw.port)}/mcp"
    assert "certificate is not trusted" in problem(url).message
    trust(variable)
    assert (call(url).state, len(raw.calls)) == ("succeeded", 1)
