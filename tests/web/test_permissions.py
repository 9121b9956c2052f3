"""Every route, as everyone who should not get at `support`'s chat, call and server."""

import json
import re
from http.cookies import SimpleCookie

import pytest
from django.conf import settings
from django.contrib.auth.models import Group
from django.contrib.contenttypes.models import ContentType
from django.db import transaction
from django.test import Client
from django.urls import URLResolver, get_resolver

from chatapp.accounts import invitations, links
from chatapp.accounts.models import User
from chatapp.accounts.tokens import create_token
from chatapp.api.routes import api
from chatapp.audit.models import Entry
from chatapp.calls.models import Grant, UnavailableServer
from chatapp.chats.attachments import add_drafts
from chatapp.chats.models import Conversation
from chatapp.chats.traces.models import Exchange
from chatapp.lib.files import File
from chatapp.notifications.models import Channel, Notice
from chatapp.policy.models import Rule
from chatapp.providers.models import ChatModel, Provider
from chatapp.servers.models import Server
from chatapp.usage.models import Budget
from tests.audit.test_activity import pieces
from tests.fakes.provider import Say, Tool, Use
from tests.people import lookup, refund
from tests.web.routes import IN, ROUTES, VISITORS

OF_THE_CHAT = ["private-opening", "private-answer", "private-instructions", "private-remark", "private-server"]
OF_THE_CALL = ["the-message-that-led-here", "the-argument"]


def every_route(patterns, prefix=""):
    for entry in patterns:
        route = prefix + re.sub(r"\(\?P(<\w+>)[^)]*\)|<\w+:(?=\w+>)|[$^]", _parameter, str(entry.pattern))
        yield from every_route(entry.url_patterns, route) if isinstance(entry, URLResolver) else [route]


def _parameter(match):
    return match[1] or ("<" if match[0].startswith("<") else "")


@pytest.fixture
def subjects(direct):
    """`support` has a chat with a call that waits for Finance, a call in doubt, and a server of their own."""
    team, support = direct, User.objects.get(username="support")
    team.provider.script(Use(refund))
    [unknown] = (doubtful := team.support.ask())["calls"]
    team.ledger.drop_next()
    team.finance.approve(unknown)
    team.support.wait(doubtful)

    asked = Tool("store", "refund_order", {"order_id": 7, "amount": 5, "reason": "the-argument"})
    team.provider.script(Say("private-answer"), Use(lookup), Use(asked, say="private-remark"))
    chat = team.support.ask("private-opening", instructions="private-instructions")
    chat = team.support.say(chat, "the-message-that-led-here")
    own = Server.objects.create(owner=support, label="private-server", url=team.ledger.url)
    shared = Server.objects.shared().get()
    assistant = support.assistants.create(name="Shared with Finance")
    assistant.groups.set(Group.objects.filter(name="Finance"))
    return {
        "": [],
        "assistant": [assistant.pk],
        "template": ["pricing-analyst"],
        "chat": [chat["id"]],
        "shared chat": [chat["id"]],
        "share": [team.support.post(f"conversations/{chat['id']}/shares", user="finance-2").json()["id"]],
        "call": [chat["calls"][-1]["id"]],
        "attachment": [add_drafts(support, [File.of_text("notes", "", "private-file")])[0].pk],
        "unknown call": [unknown["id"]],
        "sign-in": [
            chat["id"],
            UnavailableServer.objects.create(
                run_id=Conversation.objects.get(pk=chat["id"]).head_id, server=own, is_waiting=True
            ).server_id,
        ],
        "personal server": [own.pk],
        "personal tool": [own.pk, own.tools.create(name="echo", input_schema={}).pk],
        "shared tool": [shared.pk, shared.tools.first().pk],
        "grant": [Grant.objects.create(user=support, tool=Server.objects.shared().get().tools.first()).pk],
        "turn": [Exchange.objects.last().turn_id],
        "request": [Exchange.objects.last().pk],
        "usage/budget": [Budget.objects.create(user=support, monthly=100).pk],
        "rule": [Rule.objects.first().pk],
        "guessed reset link": [support.pk, "guess"],
        "guessed ticket": ["token", "guess"],
        "token": [support.tokens.first().pk],
        "invitation": [invitations.find(invitations.invite("", [], User.objects.get(username="admin"))).pk],
        "set-up link": [links.secret_for("setup")],
        "demo link": [links.secret_for("demo"), "admin"],
        "chat by its type": [ContentType.objects.get_for_model(Conversation).pk, chat["id"]],
        "app": ["accounts"],
        "chats in the admin": ["conversations/conversation/"],
        "accounts/user": [support.pk],
        "auth/group": [Group.objects.create(name="Spare").pk],
        "notifications/channel": [Channel.objects.create(name="Hook", kind="webhook", enabled=False).pk],
        "notice": [Notice.objects.create(way="email", event="test", state="sent", due_at=None).pk],
        "providers/provider": [Provider.objects.get().pk],
        "providers/chatmodel": [ChatModel.objects.get().pk],
        "servers/server": [Server.objects.shared().get().pk],
    }


def address(pattern, subjects):
    return "/" + re.sub(r"<\w+>", "{}", pattern).format(*subjects[ROUTES[pattern].subject])


@pytest.fixture
def visit(subjects, client):
    """Gives the reply and whether an audit row was written. Whatever the request changed is undone."""
    sessions, tokens = {}, {}
    for user in User.objects.all():
        client.cookies.clear()
        client.force_login(user)
        sessions[user.username] = {settings.SESSION_COOKIE_NAME: client.session.session_key}
        tokens[user.username] = {"Authorization": f"Bearer {create_token(user)}"}
    rows = Entry.objects.count()

    @transaction.atomic
    def request(visitor, method, path, body, client=client):
        is_api = path.startswith("/api/v1/")
        client.cookies = SimpleCookie({} if is_api else sessions.get(visitor))
        if method == "POST" and not is_api:
            reply = client.post(path, body)
        else:
            headers = tokens.get(visitor) if is_api else None
            reply = client.generic(method, path, json.dumps(body), "application/json", headers=headers)
        reply.shown = (b"".join(pieces(reply)) if reply.streaming else reply.content).decode()
        wrote = Entry.objects.count() > rows
        transaction.set_rollback(True)
        return reply, wrote

    return request


def outcome(reply):
    return IN if reply.get("Location", "").startswith(("/accounts/login/", "/admin/login/")) else reply.status_code


def test_every_route_has_a_stated_expectation():
    assert set(every_route(get_resolver().url_patterns)) == set(ROUTES)
    for path, operations in api.get_openapi_schema()["paths"].items():
        route = ROUTES[path.lstrip("/").replace("{id}", "<pk>")]
        assert all(getattr(route, method.upper()) for method in operations), path


def test_nobody_reads_or_changes_what_is_not_theirs_by_any_route(direct, subjects, visit):
    faults = []
    for pattern in dict.fromkeys(every_route(get_resolver().url_patterns)):
        route, path = ROUTES[pattern], address(pattern, subjects)
        for method in ("GET", "POST", "PATCH", "DELETE"):
            stated = getattr(route, method)
            if not stated and method in ("PATCH", "DELETE"):
                continue
            for visitor, expected in zip(VISITORS, stated or [None] * 4, strict=True):
                reply, wrote = visit(visitor, method, path, route.body)
                hidden = [*OF_THE_CHAT, "private-file", direct.ledger.token, direct.provider.api_key]
                hidden += [] if visitor == "finance-1" else OF_THE_CALL
                if route.on_record and visitor == "admin":
                    hidden.remove("the-argument")
                may_write = method != "GET" and expected in (200, 201, 204, 302)
                found = [f"shows {text}" for text in hidden if text in reply.shown]
                found += ["writes"] if wrote and not may_write else []
                if stated and outcome(reply) != expected:
                    found.append(f"answers {outcome(reply)}, not {expected}")
                faults += [f"{method} {pattern} as {visitor} {fault}" for fault in found]
    assert faults == []


def test_the_owner_gets_what_the_others_are_refused(direct, subjects, visit):
    """Otherwise a wrong address in the table would pass for a refusal."""
    for pattern, route in ROUTES.items():
        for method in ("GET", "POST", "PATCH", "DELETE"):
            if (
                route.subject in ("chat", "personal server", "attachment")
                and getattr(route, method)
                and (method, pattern) != ("PATCH", "api/v1/servers/<pk>")  # these go on to connect
                and not re.search("prompt|resource|test|accept/|/calls$|s/<pk>/sign-", pattern)
            ):
                reply, _ = visit("support", method, address(pattern, subjects), route.body)
                assert outcome(reply) in (200, 201, 202, 204, 302, 409), (method, pattern)
    page = direct.browser("support").get(address("chats/<pk>/", subjects)).text
    assert [text for text in OF_THE_CHAT + OF_THE_CALL if text not in page] == []


def test_a_reviewer_sees_the_call_its_message_and_the_earlier_results_of_that_turn(direct, subjects):
    page = direct.browser("finance-1").get(address("calls/<pk>/", subjects)).text
    assert [text for text in [*OF_THE_CALL, "Order 1042 totals 640.00"] if text not in page] == []
    assert subjects["chat"][0] not in page


def test_a_reviewer_sees_neither_earlier_turns_calls_nor_what_came_after(direct):
    def order(number):
        return Use(Tool("store", "get_order", {"order_id": number}))

    direct.provider.script(order(111222), Say("Found."), Use(refund), order(333444), Say("private-answer"))
    chat = direct.support.say(direct.support.ask("Look"), "Refund")
    direct.finance.approve(call := chat["calls"][1])
    before, _, after = direct.support.wait(chat)["calls"]
    browser = direct.browser("finance-1")
    page = browser.get(f"/calls/{call['id']}/?tab=decided").text
    assert "Refunded 640.00" in page
    assert [text for text in ("111222", "333444", "private-answer") if text in page] == []
    assert [browser.get(f"/calls/{other['id']}/").status_code for other in (before, after)] == [404, 404]


def test_someone_who_leaves_the_group_no_longer_sees_its_calls(direct, subjects):
    direct.declare(users=[{"username": "finance-1", "groups": []}])
    assert direct.browser("finance-1").get(address("calls/<pk>/", subjects)).status_code == 404
    assert direct.finance.queue() == []


def test_no_page_takes_a_post_without_its_csrf_token(subjects, visit):
    client = Client(enforce_csrf_checks=True)
    for pattern, route in ROUTES.items():
        if route.POST and not pattern.startswith(("api/", "oauth/register", "oauth/token", "oauth/revoke")):
            reply, wrote = visit("admin", "POST", address(pattern, subjects), route.body, client)
            assert (reply.status_code, wrote, "out of date" in reply.text) == (403, False, True), pattern


def test_a_session_does_not_open_the_api_and_a_token_does_not_open_a_page(direct, client):
    assert direct.browser("support").get("/api/v1/conversations").status_code == 401
    token = create_token(User.objects.get(username="admin"))
    assert outcome(client.get("/rules/", headers={"Authorization": f"Bearer {token}"})) == IN


def test_a_shared_server_is_not_a_users_to_change_nor_a_personal_one_the_admins(direct, subjects):
    [shared], [personal] = subjects["servers/server"], subjects["personal server"]
    for verb in ("edit", "test", "tools", "accept", "delete"):
        assert direct.browser("support").post(f"/servers/{shared}/{verb}/").status_code == 404
    for verb in ("change", "delete", "history"):
        reply = direct.browser("admin").post(f"/admin/servers/server/{personal}/{verb}/", {"post": "yes"})
        assert reply["Location"] == "/admin/"
    assert Server.objects.count() == 2


def test_a_server_offered_to_a_group_is_hidden_from_everyone_else(direct):
    direct.declare(
        servers=[{"label": "payroll", "url": direct.ledger.url, "groups": ["Finance"]}],
        rules=[{"name": "Payroll reads", "server": "payroll", "effect": "allow"}],
    )
    pk, browser = Server.objects.get(label="payroll").pk, direct.browser("outsider")
    assert [path for path in ("/", "/servers/", "/rules/") if "payroll" in browser.get(path).text.lower()] == []
    assert browser.get(f"/servers/{pk}/").status_code == 404
    browser.post("/chats/start/", {"text": "Hello", "servers": [pk]})
    assert not Conversation.objects.get().servers.exists()
    assert direct.outsider.post("conversations", servers=["payroll"]).status_code == 422
    assert direct.finance.post("conversations", servers=["payroll"]).status_code == 201
