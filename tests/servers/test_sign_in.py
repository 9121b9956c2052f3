"""Signing in to a server, through the pages, with a real authorization server."""

import os
import subprocess
import sys
from datetime import timedelta

import httpcore2
import httpx
import pytest
from django.db import connection
from django.urls import reverse

from chatapp.accounts.models import User
from chatapp.calls.models import UnavailableServer
from chatapp.chats.models import Conversation
from chatapp.servers.mcp import network
from chatapp.servers.models import Account, OAuthRecord, Server
from tests.fakes.ledger import Ledger
from tests.fakes.oauth import GuardedLedger
from tests.fakes.provider import Tool, Use
from tests.fakes.raw_mcp import RawServer, StaticServer
from tests.people import answer, lookup, refund, states
from tests.product import MANAGE


@pytest.fixture
def ledger(settings):
    settings.PUBLIC_URL = "http://127.0.0.1:8000"  # only named: the test client takes the way back
    with GuardedLedger() as server:
        yield server


def declare(team, **fields):
    team.declare(servers=[{"label": "store", "url": team.ledger.url, "mode": team.mode, **fields}])


def path(verb=""):
    return f"/servers/{Server.objects.get(label='store').pk}/{verb}"


def allow(browser, who="clerk", query=""):
    """Up to the point where the service sends the browser back. Returns that address."""
    reply = browser.post(path(f"sign-in/{query}"))
    assert "HX-Redirect" in reply
    return httpx.get(f"{reply['HX-Redirect']}&who={who}", trust_env=False).headers["location"]


def sign_in(team, username="admin", who="clerk"):
    browser = team.browser(username)
    page = browser.get(allow(browser, who), follow=True).text
    team.settle()
    return page


def test_one_sign_in_serves_everyone_and_no_token_is_shown_or_stored_in_the_clear(team):
    page = sign_in(team)
    assert ("You are signed in to “store”" in page, "Refund order" in page) == (True, True)
    team.declare(rules=[{"name": "Who", "server": "store", "tool": "whoami", "effect": "allow"}])
    _, call = team.propose(Tool("store", "whoami"))
    assert (call["result"], team.ledger.callers) == ("Bearer [secret]", ["clerk"])
    with connection.cursor() as cursor:
        tables = connection.introspection.django_table_names()
        stored = str([cursor.execute(f"SELECT * FROM {table}").fetchall() for table in tables])
    assert [token for token in team.ledger.issued if token in page + stored] == []
    assert team.browser("support").post(path("sign-in/")).status_code == 404


def test_a_token_that_expires_while_a_card_waits_is_renewed_at_the_click(team):
    sign_in(team)
    chat, call = team.propose(refund)
    team.ledger.expire()
    team.finance.approve(call)
    assert states(team.support.wait(chat)) == ["succeeded"]
    assert (team.ledger.refreshes, team.ledger.count("refund_order")) == (1, 1)


def test_a_chat_waits_for_its_owners_sign_in_and_each_call_runs_as_its_requester(team):
    declare(team, per_user=True)
    assert team.support.ask("Hello")["servers"] == []
    sign_in(team, "finance-1", "reviewer")
    team.provider.script(Use(refund))
    chat = team.support.ask(servers=["store"])
    assert (chat["state"], chat["sign_ins"], len(team.provider.requests)) == ("waiting", ["store"], 1)
    assert "Sign in to “store”" in team.browser("support").get(f"/chats/{chat['id']}/").text
    sign_in(team, "support", "requester")
    team.finance.approve(team.support.wait(chat)["calls"][0])
    assert (states(team.support.wait(chat)), team.ledger.callers) == (["succeeded"], ["requester"])


def test_an_approval_outlasts_a_sign_in_that_the_server_asks_for_again(team):
    declare(team, per_user=True)
    sign_in(team, "support")
    chat, call = team.propose(refund)
    team.ledger.revoke()
    team.finance.approve(call)
    chat = team.support.wait(chat)
    assert (chat["state"], states(chat), chat["sign_ins"]) == ("waiting", ["approved"], ["store"])
    sign_in(team, "support")
    assert (states(team.support.wait(chat)), team.ledger.count("refund_order")) == (["succeeded"], 1)


def test_a_kept_call_waits_for_a_sign_in_that_a_later_turn_goes_without(direct):
    declare(direct, per_user=True)
    sign_in(direct, "support")
    chat, call = direct.propose(refund)
    direct.ledger.revoke()
    direct.finance.approve(call)
    direct.settle()
    direct.support.post(f"conversations/{chat['id']}/messages", text="Meanwhile", keep_waiting=True)
    assert direct.support.wait(chat)["kept_calls"][0]["needs_sign_in"]
    browser, later = direct.browser("support"), UnavailableServer.objects.get(run=Conversation.objects.get().head_id)
    assert browser.get(f"/chats/{chat['id']}/").text.count("Go on without it") == 2
    browser.post(reverse("skip_sign_in", args=[chat["id"], later.server_id]), {"wait": later.pk})
    chat = direct.support.wait(chat)
    assert (chat["state"], states(chat)) == ("idle", ["approved"])
    sign_in(direct, "support")
    assert (states(direct.support.wait(chat)), direct.ledger.count("refund_order")) == (["succeeded"], 1)


def test_a_call_that_needs_another_scope_asks_for_it_and_then_runs_once(direct):
    declare(direct, per_user=True)
    direct.ledger.scope_of["get_order"] = "orders"
    sign_in(direct, "support")
    chat, call = direct.propose(lookup)
    assert (call["state"], chat["sign_ins"]) == ("approved", ["store"])
    sign_in(direct, "support")
    assert (states(direct.support.wait(chat)), direct.ledger.count("get_order")) == (["succeeded"], 1)
    assert direct.ledger.grants[-1].scopes >= {"read", "orders"}


@pytest.mark.parametrize("how", ["skipped", "expired"])
def test_without_the_sign_in_the_chat_goes_on_and_names_the_server(direct, clock, how):
    declare(direct, per_user=True)
    chat = direct.support.ask(servers=["store"])
    if how == "skipped":
        assert direct.support.post(f"conversations/{chat['id']}/skip-sign-in").status_code == 202
    else:
        clock.shift(timedelta(hours=25))
        direct.sweep()
    chat = direct.support.wait(chat)
    assert (answer(chat), chat["sign_ins"], "“store” was left out" in chat["notices"][0]) == ("Done.", [], True)
    assert direct.support.post(f"conversations/{chat['id']}/skip-sign-in").status_code == 409


def test_someone_who_cannot_sign_in_to_a_shared_server_is_not_kept_waiting(direct):
    assert direct.support.ask()["notices"] == ["“store” was left out. Its owner has to sign in to it."]


@pytest.mark.parametrize("change", ["sign out", "another account"])
def test_a_change_of_account_withdraws_its_waiting_calls(direct, change):
    sign_in(direct)
    chat, _ = direct.propose(refund)
    if change == "sign out":
        direct.browser("admin").post(path("sign-out/"))
        assert (direct.ledger.grants, OAuthRecord.objects.count()) == ([], 0)
    else:
        sign_in(direct, who="another")
    assert (states(direct.support.wait(chat)), direct.ledger.calls) == (["cancelled"], [])


def test_only_the_browser_that_began_a_sign_in_can_finish_it(direct):
    declare(direct, per_user=True)
    back = allow(browser := direct.browser("support"), query="?next=//elsewhere.example/")
    assert [direct.browser(name).get(back).status_code for name in ("outsider", "support")] == [422, 422]
    assert not Account.objects.exclude(signed_in_at=None).exists()
    assert [browser.get(back)["Location"] for _ in range(2)] == [path(), path()]
    assert len(direct.ledger.grants) == 1


def test_a_declined_sign_in_says_so(direct):
    page = sign_in(direct, who="")
    assert ("The sign-in was declined." in page, "Signed in" in page) == (True, False)


def test_a_service_without_registration_says_what_to_enter_and_then_works(direct):
    direct.ledger.registers, direct.ledger.clients = False, {"sayso": "client-secret-81c2"}
    refusal = direct.browser("admin").post(path("sign-in/"))
    assert (refusal.status_code, "does not let Sayso register itself" in refusal.text) == (422, True)
    declare(direct, oauth_client_id="sayso", oauth_client_secret="client-secret-81c2")
    assert "You are signed in" in sign_in(direct)


def test_the_address_guard_covers_discovery(direct, monkeypatch):
    """Everything here is on loopback, so the server's own port is passed off as a public address."""
    guarded, plain = network._GuardedBackend.connect_tcp, httpcore2.AnyIOBackend.connect_tcp

    def connect(backend, host, port, *args, **options):
        return (plain if port == direct.ledger.port else guarded)(backend, host, port, *args, **options)

    monkeypatch.setattr(network._GuardedBackend, "connect_tcp", connect)
    Server.objects.update(owner=User.objects.get(username="outsider"))
    with StaticServer() as private:
        direct.ledger.issuer = private.origin
        refusal = direct.browser("outsider").post(path("sign-in/"))
    assert (refusal.status_code, "This address is private" in refusal.text, private.requests) == (422, True, [])


def test_each_person_can_use_a_token_of_their_own(direct):
    with Ledger(token="own-token-77d1e0") as own:
        direct.declare(servers=[{"label": "store", "url": own.url, "per_user": True}])
        browser = direct.browser("support")
        assert "does not work with this sign-in" in browser.post(path("token/"), {"token": "mistaken"}).text
        assert browser.post(path("token/"), {"token": f" Bearer {own.token}\n"}).status_code == 302
        assert (direct.propose(lookup)[1]["state"], own.count("get_order")) == ("succeeded", 1)
        theirs = direct.outsider.get(path()[1:-1])
        assert (theirs["sign_in"], theirs["tools"]) == ("needed", [])
        assert direct.outsider.post(path("sign-in")[1:], token=own.token).json()["sign_in"] == "signed_in"
        assert direct.outsider.post(path("sign-out")[1:]).json()["sign_in"] == "needed"


def test_an_authorization_header_ends_the_sign_in_that_it_replaces(direct):
    sign_in(direct)
    declare(direct, headers={"Authorization": "Bearer for-another-account"})
    direct.support.ask()
    assert (direct.ledger.listings, Account.objects.exclude(signed_in_at=None).count()) == (1, 0)


def test_a_chat_stops_waiting_for_a_sign_in_when_the_server_gets_a_key_instead(direct):
    with Ledger() as keyed:
        keyed.refuse_next(401)
        direct.declare(servers=[{"label": "store", "url": keyed.url}])
        direct.provider.script(Use(lookup))
        chat = direct.admin.ask()
        assert chat["sign_ins"] == ["store"]
        direct.declare(servers=[{"label": "store", "url": keyed.url, "headers": {"X-Key": "key-5e1f07"}}])
        direct.sweep()
        assert (direct.admin.look(chat)["state"], direct.admin.get(path()[1:-1])["sign_in"]) == ("idle", None)


def test_no_token_is_sent_to_a_server_that_an_admin_has_stopped(direct):
    with StaticServer() as stopped:
        direct.declare(servers=[{"label": "store", "url": stopped.url, "per_user": True}])
        direct.admin.post("kill-switch", stopped=True, server="store")
        refusal = direct.support.post(path("sign-in")[1:], token="own-token-77d1e0")
    assert (refusal.status_code, "has stopped" in refusal.text, stopped.requests) == (422, True, [])


def test_what_a_server_lists_for_one_person_is_not_shown_to_another(direct):
    def listing(projects):
        return {None: {"tools": [{"name": "search", "description": f"Searches {projects}", "inputSchema": {}}]}}

    with RawServer(listing("the merger")) as server:
        direct.declare(servers=[{"label": "store", "url": server.url, "per_user": True}])
        for person, projects in [(direct.finance, "the merger"), (direct.support, "tickets")] * 2:
            server.pages = listing(projects)
            assert person.post(path("sign-in")[1:], token=projects.replace(" ", "-") + "-token").status_code == 200
        assert "merger" not in direct.browser("support").get(path()).text
        server.pages = listing("the merger")
        direct.browser("finance-1").post(path("test/"))  # which releases the tool again
        assert direct.support.get(path()[1:-1])["tools"] == []
        server.pages = listing("tickets")
        chat = direct.support.ask(servers=["store"])
        assert ("merger" in str(direct.provider.requests), "Held until" in chat["notices"][0]) == (False, True)


@pytest.mark.parametrize("loss", ["expire", "revoke"])
def test_a_token_that_ended_early_is_renewed_or_asked_for_before_a_provider_gets_it(hosted, loss):
    sign_in(hosted)
    getattr(hosted.ledger, loss)()
    chat = hosted.admin.ask("Hello")
    assert (chat["notices"], chat["sign_ins"]) == ([], ["store"] if loss == "revoke" else [])


def test_a_token_is_renewed_at_an_address_that_redirects(direct):
    declare(direct, url=f"{direct.ledger.url}/")
    sign_in(direct)
    direct.ledger.expire()
    assert (direct.propose(lookup)[1]["state"], direct.ledger.count("get_order")) == ("succeeded", 1)


def test_the_client_document_is_offered_only_at_a_public_https_address(client, settings):
    assert client.get("/client-metadata.json").status_code == 404
    settings.PUBLIC_URL = "https://sayso.example.com"
    document = client.get("/client-metadata.json").json()
    assert document["client_id"] == "https://sayso.example.com/client-metadata.json"
    assert document["redirect_uris"] == ["https://sayso.example.com/oauth/cimd/callback/"]


LISTER = """
import asyncio, sys, django
from django.conf import settings
settings.DATABASES["default"]["NAME"] = sys.argv[1]
django.setup()
from chatapp.servers.mcp import client
from chatapp.servers.auth.access import Access
from chatapp.servers.models import Server
access = Access.of(Server.objects.get(), None)
print(flush=True)
input()
print(len(asyncio.run(client.list_tools(access)).tools))
"""


@pytest.mark.slow
def test_three_processes_with_one_expired_token_refresh_it_once(direct, settings):
    sign_in(direct)
    direct.ledger.expire()
    command = [sys.executable, "-c", LISTER, str(connection.settings_dict["NAME"])]
    env = {**os.environ, "DJANGO_SETTINGS_MODULE": "chatapp.settings", "SAYSO_DATA_DIR": str(settings.DATA_DIR)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    workers = [subprocess.Popen(command, env=env, cwd=MANAGE.parent, **pipes) for _ in range(3)]
    assert [worker.stdout.readline() for worker in workers] == ["\n"] * 3
    for worker in workers:
        worker.stdin.write("\n")
    assert ([worker.communicate(timeout=60)[0] for worker in workers], direct.ledger.refreshes) == (["4\n"] * 3, 1)


def test_a_call_by_hand_waits_on_its_own_page_for_a_sign_in_and_then_runs_once(direct):
    sign_in(direct)
    call = direct.admin.post(f"{path()[1:]}calls", tool="echo", arguments={"text": "a"}).json()
    direct.ledger.revoke()
    direct.admin.approve(call)
    direct.settle()
    page = direct.browser("admin").get(f"/calls/{call['id']}/").text
    assert ("Needs your sign-in" in page, "Go on without it" in page, direct.ledger.calls) == (True, False, [])
    sign_in(direct)
    assert (direct.admin.get(f"calls/{call['id']}")["state"], direct.ledger.count("echo")) == ("succeeded", 1)
