import re
from datetime import timedelta
from io import StringIO

import pytest
from django.contrib.auth.models import Group
from django.core.management import CommandError, call_command
from django.test import Client
from django.urls import is_valid_path

from chatapp.accounts import tokens
from chatapp.accounts.models import API_SCOPES, Token, User
from chatapp.accounts.tokens import bearer_of
from chatapp.api.auth import scopes_for
from chatapp.api.routes import api
from chatapp.audit.models import Entry
from chatapp.calls.evidence import integrity
from chatapp.calls.models import Call, Decision
from chatapp.calls.review import actions
from chatapp.lib.errors import Forbidden
from tests.accounts.acts import new_token, shown
from tests.fakes.provider import Say
from tests.people import refund


def test_each_route_but_that_for_comments_takes_exactly_one_scope(direct):
    _, call = direct.propose(refund)
    bearers = {scope: new_token(direct.browser("outsider"), scope) for scope in API_SCOPES}
    needed = {}
    for pattern, operations in api.get_openapi_schema()["paths"].items():
        ids = [re.sub(r"{\w+}", value, pattern) for value in (call["id"], "999999")]
        path = next(filter(is_valid_path, ids)).removeprefix("/api/v1/")
        for method in map(str.upper, operations):
            replies = {scope: token.request(method, path, None) for scope, token in bearers.items()}
            taken = [scope for scope, reply in replies.items() if reply.status_code != 403 or "scope" not in reply.text]
            if pattern.endswith("/comments"):
                assert sorted(taken) == ["chat", "decide"]
            else:
                [needed[method, pattern.removeprefix("/api/v1/")]] = taken
    assert {route for route, scope in needed.items() if scope == "decide"} == {
        ("POST", "calls/{id}/decision"),
        ("POST", "calls/{id}/preview"),
        ("POST", "calls/{id}/settle"),
        ("POST", "decisions"),
    }
    assert all((method == "GET") == (scope == "read") for (method, _), scope in needed.items())
    assert [needed["POST", path] for path in ("conversations/{id}/messages", "rules")] == ["chat", "manage"]
    assert needed["POST", "conversations/{id}/shares"] == needed["DELETE", "shares/{id}"] == "chat"
    assert scopes_for("POST", "api/v1/calls/<uuid:pk>/something-new") == ["manage"]


def test_deciding_needs_its_scope_by_whatever_route_it_is_reached(direct):
    _, call = direct.propose(refund)
    form = {"name": "Bot", "scopes": ["read", "chat", "manage"], "life": 0}
    bearer = bearer_of(shown(direct.browser("finance-1").post("/accounts/tokens/new/", form)))
    with pytest.raises(Forbidden, match="decide"):
        actions.decide(Call.objects.get(pk=call["id"]), bearer, approve=True)


def test_the_record_shows_the_token_also_after_it_is_revoked(direct):
    chat, call = direct.propose(refund, Say("Done."))
    browser = direct.browser("finance-1")
    bot = new_token(browser, "read", "decide", name=" Refund  <b>bot ")
    bot.approve(call)
    direct.support.wait(chat)
    token = {"id": bot.get("tokens")["items"][0]["id"], "name": "Refund <b>bot"}
    browser.post(f"/accounts/tokens/{token['id']}/revoke/")
    assert bot.request("GET", "approvals", None).status_code == 401

    assert Entry.objects.get(action="call.vote").facts["api_token"] == token["id"]
    assert direct.finance.get("activity")["items"][0]["decisions"][0]["token"] == token
    assert "Refund <b>bot" in browser.get(f"/calls/{call['id']}/receipt/").text
    for page in (f"/activity/{call['id']}/", f"/calls/{call['id']}/"):
        assert "with the API token “<bdi>Refund &lt;b&gt;bot" in browser.get(page).text
    call_command("audit", "verify")
    Decision.objects.update(token_id=None, token_name="")
    with pytest.raises(integrity.Altered):
        integrity.check(integrity.history_of(call["id"]))


def test_a_vote_on_a_page_names_no_token(direct):
    _, call = direct.propose(refund, Say("Done."))
    direct.browser("finance-1").post(f"/calls/{call['id']}/decision/", {"decision": "deny", "revision": 1})
    assert Decision.objects.get().facts["token"] is None
    assert "api_token" not in Entry.objects.get(action="call.vote").facts


def test_a_token_expires_and_needs_a_name_and_a_scope(direct, clock):
    browser = direct.browser("support")
    bot = new_token(browser, "read", life=30)
    assert bot.queue() == []
    clock.shift(timedelta(days=30))
    assert bot.request("GET", "approvals", None).status_code == 401
    count = Token.objects.count()
    for wrong in ({"name": " "}, {"scopes": []}, {"scopes": "everything"}):
        page = direct.browser("support").post(
            "/accounts/tokens/new/", {"name": "A", "scopes": "read", "life": 0, **wrong}
        )
        assert 'class="error"' in page.text
    assert Token.objects.count() == count


def command(*arguments):
    printed = StringIO()
    call_command("token", *arguments, stdout=printed)
    return bearer_of(printed.getvalue().strip()).api_token


def test_the_command_takes_scopes_a_name_and_a_life(direct):
    assert command("support").scopes == ["read", "chat", "decide", "manage"]
    assert command("support", "--scope", "decide, read", "--scope", "chat").scopes == ["read", "chat", "decide"]
    agent = command("support", "--scope", "tools", "--name", "Nightly  job", "--expires", "90d")
    assert (agent.scopes, agent.name) == (["tools"], "Nightly job")
    assert round((agent.expires_at - agent.created_at) / timedelta(days=1)) == 90

    count = Token.objects.count()
    for options, cause in [
        ("--scope tools", "--name"),
        ("--scope tools,decide --name A", "combines with no other"),
        ("--scope everything", "read, chat, decide, manage, tools"),
        ("--scope ,", "Choose the scopes"),
        ("--name=", "The name"),
        (f"--name {'a' * 61}", "60"),
        ("--expires 90", "with its unit"),
        ("--expires 0d", "above zero"),
        ("--expires 9999999d", "100 years"),
    ]:
        with pytest.raises(CommandError, match=cause):
            command("support", *options.split())
    assert Token.objects.count() == count


def test_a_service_account_gets_tokens_only_from_the_command_and_none_that_decides(direct):
    service = User.objects.create_user("nightly", is_service=True)
    assert command("nightly").scopes == ["read", "chat", "manage"]
    with pytest.raises(CommandError, match="cannot vote"):
        command("nightly", "--scope", "decide")
    with pytest.raises(Forbidden, match="sayso token"):
        tokens.create_own_token(service, "Mine", ["tools"], None)
    with pytest.raises(Forbidden, match="sayso token"):
        tokens.give_consent(service, "client", "Mine", "http://localhost/mcp")


def test_an_agents_token_opens_no_route_of_the_api_and_no_page(direct):
    _, call = direct.propose(refund)
    browser = direct.browser("finance-1")
    page = browser.post("/accounts/tokens/new/", {"name": "Both", "scopes": ["tools", "decide"], "life": 0})
    assert "combines with no other" in page.text and 'value="Both"' in page.text

    secret = shown(browser.post("/accounts/tokens/new/", {"name": "Agent", "scopes": "tools", "life": 0}))
    agent = Client(headers={"Authorization": f"Bearer {secret}"})
    for pattern, operations in api.get_openapi_schema()["paths"].items():
        path = next(filter(is_valid_path, [re.sub(r"{\w+}", value, pattern) for value in (call["id"], "999999")]))
        for method in operations:
            reply = agent.generic(method.upper(), path)
            assert (reply.status_code, "opens only the gateway" in reply.text) == (403, True), (method, path)
    assert agent.get("/approvals/").url.startswith("/accounts/login/")


def test_an_agents_last_use_is_written_every_few_minutes(direct, clock, django_assert_num_queries):
    secret = tokens.create_agent(User.objects.get(username="support"), "Agent")
    bearer_of(secret)
    first = Token.objects.get(name="Agent").used_at
    with django_assert_num_queries(1):
        bearer_of(secret)
    clock.shift(tokens.LAST_USE_PRECISION)
    bearer_of(secret)
    assert Token.objects.get(name="Agent").used_at >= first + tokens.LAST_USE_PRECISION


def test_owners_and_admins_see_and_revoke_a_service_accounts_agents(direct):
    service = User.objects.create_user("nightly", is_service=True, owners=Group.objects.get(name="Finance"))
    first, second = (bearer_of(tokens.create_agent(service, f"Job {number}")).api_token for number in (1, 2))
    own = bearer_of(tokens.create_agent(User.objects.get(username="support"), "Laptop")).api_token
    bearers = {name: new_token(direct.browser(name), "read", "manage") for name in ("support", "finance-1", "admin")}
    listed = {name: [each["name"] for each in bearer.get("agents")["items"]] for name, bearer in bearers.items()}
    assert listed == {"support": ["Laptop"], "finance-1": ["Job 2", "Job 1"], "admin": ["Job 2", "Job 1"]}
    [mine] = [each for each in bearers["support"].get("tokens")["items"] if each["id"] == own.pk]
    assert (mine["scopes"], mine["username"], mine["client_id"]) == (["tools"], "support", None) and mine["used_at"]
    assert "Job 1" in direct.browser("finance-1").get("/agents/").text
    assert "Job 1" not in direct.browser("support").get("/agents/").text

    for name, agent in (("support", first), ("finance-1", own)):
        assert direct.browser(name).post(f"/agents/{agent.pk}/revoke/").status_code == 404
        assert bearers[name].request("DELETE", f"tokens/{agent.pk}", None).status_code == 404
    direct.browser("finance-1").post(f"/agents/{first.pk}/revoke/")
    assert bearers["admin"].request("DELETE", f"tokens/{second.pk}", None).status_code == 204
    assert not service.tokens.exists()
