"""As `test_permissions`, for what the URL table does not list: the admin's actions, the socket and the gateway."""

import inspect
import re
from itertools import product

import pytest
from django.contrib import admin
from django.contrib.auth.models import Group
from django.http import QueryDict

from chatapp import asgi
from chatapp.accounts.models import User
from chatapp.accounts.tokens import create_token
from chatapp.audit.models import Entry
from chatapp.calls.models import Call
from chatapp.gateway import handlers, own_tools
from chatapp.gateway.credentials import agent_for
from chatapp.policy.models import Rule
from chatapp.web.live import page
from tests.calls.stages import PEOPLE, staged
from tests.gateway.agents import call_as, new_agent
from tests.gateway.conftest import gateway  # noqa: F401 (a fixture)
from tests.gateway.oauth_client import ORIGIN, App
from tests.gateway.wire import Agent, facts
from tests.people import REFUND
from tests.web.routes import ADMIN_ACTIONS, GATEWAY, IN, ROUTES, SOCKET, VISITORS
from tests.web.test_permissions import OF_THE_CALL, OF_THE_CHAT, address, outcome, subjects, visit  # noqa: F401

pytestmark = pytest.mark.usefixtures("direct")
# ruff: noqa: F811 (the fixtures are imported)


def test_every_admin_action_socket_query_and_gateway_method_has_a_stated_expectation(rf):
    admin.autodiscover()
    request = rf.get("/admin/")
    request.user = User.objects.get(username="admin")
    actions = {
        (model._meta.label_lower.replace(".", "/"), name)
        for model, model_admin in admin.site._registry.items()
        for name in model_admin.get_actions(request)
    }
    assert actions == set(ADMIN_ACTIONS)

    read = re.findall(r'"(\w+)" in self\.query|self\.(?:_id|query\.get)\("(\w+)"', inspect.getsource(page))
    assert {"".join(name) for name in read} - {"page"} == set(SOCKET)

    assert {*handlers.server._request_handlers, *own_tools.NAMES} == set(GATEWAY)
    # Anything else that is mounted beside Django's views needs a table of its own.
    assert re.findall(r"^from chatapp\.\S+ import (\w+)", inspect.getsource(asgi), re.MULTILINE) == [
        "with_event_streams",  # which goes on with a response of the API
        "with_gateway",
        "Handler",
        "LiveConsumer",
    ]


def test_only_an_admin_runs_an_action_of_the_admin(subjects, visit):
    for (model, name), subject in ADMIN_ACTIONS.items():
        form = {"action": name, "_selected_action": subjects[subject], "post": "yes"}
        replies = [visit(visitor, "POST", f"/admin/{model}/", form) for visitor in ["support", *VISITORS]]
        assert [outcome(reply) for reply, _ in replies] == [IN, IN, IN, IN, 302], name
        assert not any(wrote for _, wrote in replies[:-1]), name
        assert "No action selected" not in str(list(replies[-1][0].wsgi_request._messages)), name


def pushed_to(session_key, query):
    """What the socket sends on connecting, or None if it refuses."""
    live = page.LivePage(session_key, QueryDict(query))
    try:
        live.admit()
    except page.NotAllowed:
        return None
    return live.update({*page.EVERYTHING, "shared"}, set()).html


def test_the_socket_pushes_nobody_what_is_not_theirs(direct, subjects):
    sessions = {user.username: direct.browser(user.username).session.session_key for user in User.objects.all()}
    for name, (subject, admitted) in SOCKET.items():
        query = f"tab=&{name}={''.join(map(str, subjects[subject]))}"
        for visitor in VISITORS:
            pushed = pushed_to(sessions.get(visitor, ""), query)
            assert (pushed is not None) == (visitor in admitted), (name, visitor)
            hidden = OF_THE_CHAT + ([] if visitor == "finance-1" else OF_THE_CALL)
            assert [text for text in hidden if text in (pushed or "")] == [], (name, visitor)
        assert pushed_to(sessions["finance-2" if name == "shared" else "support"], query), name


def test_the_gateway_tells_an_agent_nothing_of_another_agents_call(gateway):
    team, app = gateway.team, App()
    team.declare(users=[{"username": "nightly", "service": True, "owners": "Finance"}])
    team.own_server("support", "private-server")
    gateway.http.headers["Host"] = "testserver"  # where the OAuth client got its secrets

    def by_consent(username):
        return app.connect(team.browser(username))["access_token"]

    owner = by_consent("support")
    call = facts(Agent(gateway, owner).refund(reason="the-argument"))["id"]
    turned_away = {"": 401, create_token(User.objects.get(username="admin")): 403}
    others = [by_consent("outsider"), *(gateway.agent(name).secret for name in ("finance-1", "admin", "nightly"))]

    def ask(secret, name, path):
        agent, params = Agent(gateway, secret, path=path, tasks=True), {}
        if name in own_tools.NAMES:
            name, params = "tools/call", {"name": name, "arguments": {GATEWAY[name]: call, "seconds": 0}}
        elif GATEWAY[name]:
            params = {GATEWAY[name]: call}
        elif name == "tools/call":
            params = {"name": "private-server__echo", "arguments": {"text": "x"}}
        headers, body = agent.message(name, params)
        if not secret:
            del headers["Authorization"]
        return agent.post(headers, body)

    gateway.settle()
    rows = Entry.objects.count()
    for name, names_a_call in GATEWAY.items():
        for path in ("/mcp", "/mcp/store"):
            assert {secret: ask(secret, name, path).status_code for secret in turned_away} == turned_away
            for secret in others:
                shown = ask(secret, name, path).text
                assert "the-argument" not in shown
                assert name == "tools/call" or "private-server" not in shown
                assert not names_a_call or "no call with that id" in shown, (name, shown)
    assert {ask(secret, "tools/list", "/mcp/private-server").status_code for secret in others} == {404}
    assert (Entry.objects.count(), Call.objects.get().state, team.ledger.calls) == (rows, "pending", [])

    # Otherwise a wrong request would pass for a refusal.
    assert [name for name in GATEWAY if GATEWAY[name] and '"result"' not in ask(owner, name, "/mcp").text] == []


def test_one_oauth_client_cannot_renew_or_end_anothers_secrets(direct):
    theirs, ours = App(), App()
    secrets = theirs.connect(direct.browser("support"))
    ours.connect(direct.browser("outsider"))
    assert ours.refresh(secrets)["error"] == "invalid_grant"
    for kind in ("access_token", "refresh_token"):
        ours.post("/oauth/revoke", token=secrets[kind])
    assert agent_for(secrets["access_token"], ORIGIN, "/mcp").user.username == "support"
    assert "access_token" in theirs.refresh(secrets)


def test_no_route_shows_a_call_without_a_chat_to_those_who_have_no_part_in_it_yet(direct, subjects, request):
    """It waits for a manager, so Finance's stage is not reached."""
    Group.objects.create(name="Platform")
    nightly = {"username": "nightly", "service": True, "owners": "Platform", "manager": "support-lead"}
    direct.declare(users=[*PEOPLE, nightly])
    Rule.objects.all().delete()
    direct.declare(rules=[staged()])
    arguments = REFUND | {"reason": "the-argument"}
    calls = [call_as(direct, new_agent(name), "refund_order", **arguments).pk for name in ("support", "nightly")]
    [store] = subjects["servers/server"]
    by_hand = direct.support.post(f"servers/{store}/calls", tool="refund_order", arguments=arguments)
    direct.settle()
    visit = request.getfixturevalue("visit")
    for pk in [*calls, by_hand.json()["id"]]:
        assert "the-argument" in visit("support-lead", "GET", f"/calls/{pk}/", {})[0].shown
        for pattern, route in ROUTES.items():
            if route.subject not in ("call", "unknown call"):
                continue
            path = address(pattern, {route.subject: [pk]})
            for method, visitor in product(("GET", "POST"), ("outsider", "finance-1", "other-lead")):
                if stated := getattr(route, method):
                    reply, wrote = visit(visitor, method, path, route.body)
                    as_an_outsider = stated[VISITORS.index("outsider")]
                    assert (outcome(reply), wrote) == (as_an_outsider, False), (method, pattern, visitor)
