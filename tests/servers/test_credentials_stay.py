"""A server's credentials reach a provider only if its owner chose `hosted`."""

import json

import pytest
from django.utils import timezone

from chatapp.accounts.models import User
from chatapp.providers.models import Provider
from chatapp.servers import importing
from chatapp.servers.importing import install
from chatapp.servers.models import Server
from chatapp.servers.modes import is_hosted, way_to
from tests.fakes.provider import Say, Use
from tests.people import answer, declaration, lookup, refund, states

PUBLIC = "https://tools.example/mcp"


@pytest.mark.parametrize(
    "credentials",
    [
        {"token": "t"},
        {"headers": {"Authorization": "Basic dTpw"}},
        {"headers": {"X-Anything": "short"}},
        {"per_user": True},
        {"oauth_client_id": "sayso"},
        {"url": "https://ops:word@tools.example/mcp"},
        {"url": f"{PUBLIC}?apiKey=abc"},
        {"url": f"{PUBLIC}?k=abc"},
        {"url": f"{PUBLIC};k=abc"},
        {"url": "https://tools.example/s/Zk9xT3pL/mcp"},
        {"url": "https://tools.example/s/qwertzuiopasdfghjk/mcp"},
        {"url": "https://tools.example/token/abc/mcp"},
        {"url": "https://tools.example/0b9f6c1e-1111-4222-8333-abcdefabcdef"},
        {"url": "https://eo3k9xt7pl2q81b.m.tools.example/mcp"},
        {"url": "https://0b9f6c1e-1111-4222-8333-abcdefabcdef.tools.example:8443"},
    ],
)
def test_a_public_server_with_credentials_is_hosted_only_by_choice(credentials):
    fields = {"url": PUBLIC, "is_public": True, **credentials}
    assert not is_hosted(Server(**fields), Provider())
    chosen = way_to(Server(**fields, mode="hosted"), Provider())
    assert (chosen.hosted, "the provider is given" in chosen.why) == (True, True)


@pytest.mark.parametrize("path", ["", "/", "/mcp", "/api/v1beta1/mcp/", "/Docs/read-only/sse"])
def test_a_public_server_without_credentials_is_hosted(path):
    assert is_hosted(Server(url=f"https://tools.example{path}", is_public=True), Provider())


@pytest.mark.parametrize(
    "host", ["mcp.docs7.example", "Example-Server.modelcontextprotocol.example", "k8s.example:8443"]
)
def test_an_ordinary_host_name_is_no_key(host):
    assert is_hosted(Server(url=f"https://{host}/mcp", is_public=True), Provider())


def test_signing_in_makes_a_server_direct(db):
    server = Server.objects.create(label="wiki", url=PUBLIC, is_public=True)
    account = server.accounts.create(challenge={})
    assert is_hosted(server, Provider())
    account.signed_in_at = timezone.now()
    account.save()
    assert not is_hosted(server, Provider())


def test_a_key_that_was_filled_into_the_path_counts_even_if_it_looks_like_a_word(db):
    drafts = importing.read("https://tools.example/${KEY}/mcp").drafts
    choices = {drafts[0].label: install.Choice(values={"KEY": "walnut"})}
    [candidate] = install.plan(drafts, choices, User.objects.create(username="support"))
    candidate.server.is_public = True
    assert candidate.server.url == "https://tools.example/walnut/mcp"
    assert not is_hosted(candidate.server, Provider())


def test_the_provider_is_not_sent_the_token_of_a_public_server(direct):
    direct.support.ask("Hello")
    # The row says what a listing of a public server would have found. The address is still our own.
    Server.objects.update(mode="auto", is_public=True, url=direct.ledger.url.replace("http:", "https:"))
    chat = direct.support.ask("Hello")
    assert direct.ledger.token not in json.dumps(direct.provider.requests)
    assert {tool["type"] for tool in direct.provider.requests[-1]["tools"]} == {"function"}
    assert answer(chat) == "Done."


@pytest.mark.parametrize("store", [True, False])
def test_a_chat_with_hosted_calls_goes_on_when_its_server_turns_direct(make_team, store):
    team = make_team("hosted", store=store)
    team.provider.script(Use(lookup), Say("It totals 640."), Use(refund), Say("Refunded."))
    chat = team.support.ask()
    team.declare(servers=declaration(team.provider, team.ledger, "auto")["servers"])
    team.provider.requests.clear()
    chat = team.support.say(chat, "Refund it")
    team.finance.approve(chat["calls"][1])
    chat = team.support.wait(chat)
    assert (states(chat), answer(chat)) == (["succeeded", "succeeded"], "Refunded.")
    assert (team.ledger.count("get_order"), team.ledger.count("refund_order")) == (1, 1)
    assert "Order 1042 totals" in team.told()
    assert "previous_response_id" not in team.provider.requests[0]
    assert team.ledger.token not in json.dumps(team.provider.requests)
