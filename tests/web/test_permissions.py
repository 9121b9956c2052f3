"""Every route, as everyone who should not get at `support`'s chat, call and server."""

import json
import re
from dataclasses import dataclass, field
from http.cookies import SimpleCookie

import pytest
from django.conf import settings
from django.contrib.auth.models import Group
from django.contrib.contenttypes.models import ContentType
from django.db import transaction
from django.test import Client
from django.urls import URLResolver, get_resolver

from chatapp.accounts import links
from chatapp.accounts.actions import create_token
from chatapp.accounts.models import User
from chatapp.api.routes import api
from chatapp.approvals.models import Grant
from chatapp.audit.models import Entry
from chatapp.conversations.models import Conversation
from chatapp.notifications.models import Channel, Notice
from chatapp.policy.models import Rule
from chatapp.providers.models import ChatModel, Provider
from chatapp.servers.models import Server
from tests.audit.test_activity import pieces
from tests.fakes.provider import Say, Tool, Use
from tests.people import lookup, refund

VISITORS = ["anonymous", "outsider", "finance-1", "admin"]
IN = "to sign-in"
OF_THE_CHAT = ["private-opening", "private-answer", "private-instructions", "private-remark", "private-server"]
OF_THE_CALL = ["the-message-that-led-here", "the-argument"]


@dataclass
class Route:
    """For each method, the answers to the VISITORS in order. A method without them must leak and write nothing."""

    subject: str = ""  # what fills the route's parameters
    GET: tuple = ()
    POST: tuple = ()
    PATCH: tuple = ()
    DELETE: tuple = ()
    body: dict = field(default_factory=dict)
    on_record: bool = False  # it shows admins the arguments of everyone's calls


def signed_in(status):
    return (IN, status, status, status)


def admins(status):
    return (IN, 403, 403, status)


def in_the_admin(status):
    return (IN, IN, IN, status)


def with_token(status):
    return (401, status, status, status)


def admin_token(status):
    return (401, 403, 403, status)


OWNER, NOBODY = signed_in(404), (404, 404, 404, 404)
APPROVE = {"decision": "approve", "revision": 1}

ROUTES = {
    "": Route(GET=signed_in(200)),
    "chats/": Route(GET=signed_in(200)),
    "chats/start/": Route(POST=signed_in(200), body={"text": "Hello"}),
    "chats/<pk>/": Route("chat", GET=OWNER),
    **{
        f"chats/<pk>/{verb}/": Route("chat", POST=OWNER, body={"text": "Hello", "title": "Mine", "withdraw": "yes"})
        for verb in ("messages", "stop", "retry", "settings", "rename", "delete")
    },
    "approvals/": Route(GET=signed_in(200)),
    "calls/<pk>/": Route("call", GET=(IN, 404, 200, 404)),
    "calls/<pk>/decision/": Route("call", POST=(IN, 404, 204, 404), body=APPROVE),
    "calls/<pk>/edit/": Route("call", GET=(IN, 404, 200, 404), POST=(IN, 404, 204, 404), body=APPROVE),
    "calls/<pk>/settle/": Route("unknown call", POST=(IN, 404, 204, 404), body={"ran": "yes"}),
    "calls/<pk>/withdraw/": Route("call", POST=(IN, 404, 403, 404)),
    "servers/": Route(GET=signed_in(200)),
    "servers/new/": Route(GET=signed_in(200), POST=signed_in(200)),
    "servers/<pk>/": Route("personal server", GET=OWNER),
    "servers/<pk>/edit/": Route("personal server", GET=OWNER, POST=OWNER),
    **{f"servers/<pk>/{verb}/": Route("personal server", POST=OWNER) for verb in ("test", "tools", "accept", "delete")},
    "rules/": Route(GET=signed_in(200)),
    "rules/new/": Route(GET=admins(200), POST=admins(200)),
    "rules/<pk>/": Route("rule", GET=admins(200), POST=admins(200)),
    "rules/<pk>/delete/": Route("rule", POST=admins(302)),
    "rules/new/preview/": Route(POST=admins(200)),
    "rules/<pk>/preview/": Route("rule", POST=admins(200)),
    "grants/<pk>/revoke/": Route("grant", POST=OWNER),
    "controls/": Route(GET=admins(200), POST=admins(302)),
    **{f"controls/{verb}/": Route(POST=admins(302)) for verb in ("stop", "resume")},
    **{f"controls/{verb}/<pk>/": Route("servers/server", POST=admins(302)) for verb in ("stop", "resume")},
    **{f"activity/{page}": Route(GET=signed_in(200), on_record=True) for page in ("", "export/", "key/")},
    **{f"activity/log/{page}": Route(GET=admins(200)) for page in ("", "export/")},
    **{
        page: Route("call", GET=(IN, 404, 200, 200), on_record=True)
        for page in ("activity/<pk>/", "calls/<pk>/receipt/")
    },
    "notices/": Route(GET=signed_in(200)),
    "notices/choose/": Route(POST=signed_in(204)),
    "notices/test/": Route(POST=signed_in(302)),
    "models/connect/": Route(GET=admins(200), POST=admins(200)),
    "accounts/login/": Route(GET=(200, 302, 302, 302), POST=(200, 302, 302, 302)),
    "accounts/logout/": Route(POST=signed_in(IN)),
    "accounts/password/": Route(GET=signed_in(200), POST=signed_in(200)),
    "setup/<secret>/": Route("set-up link", GET=NOBODY, POST=NOBODY),
    "demo/enter/<secret>/<username>/": Route("demo link", GET=NOBODY),
    "demo/switch/": Route(POST=signed_in(404), body={"username": "admin"}),
    "demo/docs-server/": Route(POST=signed_in(404)),
    "healthz": Route(GET=(200, 200, 200, 200)),
    "api/v1/": Route(GET=NOBODY),
    "api/v1/conversations": Route(GET=with_token(200), POST=with_token(201)),
    "api/v1/conversations/<pk>": Route("chat", GET=with_token(404), PATCH=with_token(404), DELETE=with_token(404)),
    "api/v1/conversations/<pk>/messages": Route("chat", POST=with_token(404), body={"text": "Hello"}),
    "api/v1/conversations/<pk>/stop": Route("chat", POST=with_token(404)),
    "api/v1/conversations/<pk>/retry": Route("chat", POST=with_token(404)),
    "api/v1/approvals": Route(GET=with_token(200)),
    "api/v1/calls/<pk>": Route("call", GET=(401, 404, 200, 404)),
    "api/v1/calls/<pk>/decision": Route("call", POST=(401, 404, 200, 404), body=APPROVE),
    "api/v1/calls/<pk>/settle": Route("unknown call", POST=(401, 404, 200, 404), body={"ran": True}),
    "api/v1/calls/<pk>/withdraw": Route("call", POST=(401, 404, 403, 404)),
    **{f"api/v1/activity{page}": Route(GET=with_token(200), on_record=True) for page in ("", "/export", "/key")},
    "api/v1/calls/<pk>/receipt": Route("call", GET=(401, 404, 200, 200), on_record=True),
    "api/v1/grants": Route(GET=with_token(200)),
    "api/v1/grants/<pk>": Route("grant", DELETE=with_token(404)),
    "api/v1/rules": Route(GET=with_token(200), POST=admin_token(201), body={"name": "New", "effect": "deny"}),
    "api/v1/rules/try": Route(POST=admin_token(200), body={"effect": "deny", "tool": "none"}),
    "api/v1/rules/<pk>": Route("rule", GET=with_token(200), PATCH=admin_token(200), DELETE=admin_token(204)),
    "api/v1/servers": Route(GET=with_token(200)),
    "api/v1/servers/<pk>/accept": Route("personal server", POST=with_token(404), body={"tools": {}}),
    "api/v1/kill-switch": Route(POST=admin_token(200), body={"stopped": True}),
    "admin/": Route(GET=in_the_admin(200)),
    "admin/login/": Route(GET=(IN, 403, 403, 403)),
    "admin/logout/": Route(POST=signed_in(IN)),
    "admin/password_change/": Route(GET=signed_in(200), POST=signed_in(200)),
    "admin/password_change/done/": Route(GET=in_the_admin(200)),
    "admin/autocomplete/": Route(GET=in_the_admin(403)),
    "admin/jsi18n/": Route(GET=in_the_admin(200)),
    "admin/r/<content_type_id>/<object_id>/": Route("chat by its type", GET=in_the_admin(302)),
    "admin/<app_label>/": Route("app", GET=in_the_admin(200)),
    "admin/<url>": Route("chats in the admin", GET=in_the_admin(404)),
    "admin/accounts/user/<id>/password/": Route("accounts/user", GET=in_the_admin(200), POST=in_the_admin(200)),
    "admin/notifications/notice/": Route(GET=in_the_admin(200)),
    "admin/notifications/notice/add/": Route(GET=in_the_admin(403)),
    **{
        f"admin/notifications/notice/<object_id>/{page}": Route(
            "notice", GET=in_the_admin(get), POST=in_the_admin(post)
        )
        for page, get, post in (("", 302, 302), ("history/", 200, 200), ("change/", 200, 403), ("delete/", 403, 403))
    },
}
EDITED_IN_THE_ADMIN = [
    "accounts/user",
    "auth/group",
    "notifications/channel",
    "providers/provider",
    "providers/chatmodel",
    "servers/server",
]
for model in EDITED_IN_THE_ADMIN:
    page, form = in_the_admin(200), {"GET": in_the_admin(200), "POST": in_the_admin(200)}
    ROUTES |= {
        f"admin/{model}/": Route(GET=page),
        f"admin/{model}/add/": Route(**form),
        f"admin/{model}/<object_id>/": Route(model, GET=in_the_admin(302)),
        f"admin/{model}/<object_id>/history/": Route(model, GET=page),
        f"admin/{model}/<object_id>/change/": Route(model, **form),
        f"admin/{model}/<object_id>/delete/": Route(model, GET=page, POST=in_the_admin(302), body={"post": "yes"}),
    }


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
    return {
        "": [],
        "chat": [chat["id"]],
        "call": [chat["calls"][-1]["id"]],
        "unknown call": [unknown["id"]],
        "personal server": [Server.objects.create(owner=support, label="private-server", url=team.ledger.url).pk],
        "grant": [Grant.objects.create(user=support, tool=Server.objects.shared().get().tools.first()).pk],
        "rule": [Rule.objects.first().pk],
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
        is_api = path.startswith("/api/")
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
        route = ROUTES[path.lstrip("/").replace("{pk}", "<pk>")]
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
                hidden = [*OF_THE_CHAT, direct.ledger.token, direct.provider.api_key]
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
                route.subject in ("chat", "personal server")
                and getattr(route, method)
                and not re.search("test|accept/", pattern)
            ):
                reply, _ = visit("support", method, address(pattern, subjects), route.body)
                assert outcome(reply) in (200, 202, 204, 302, 409), (method, pattern)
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
        if route.POST and not pattern.startswith("api/"):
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
    assert browser.post("/chats/start/", {"text": "Hello", "servers": [pk]}).status_code == 422
    assert direct.outsider.post("conversations", servers=["payroll"]).status_code == 422
    assert direct.finance.post("conversations", servers=["payroll"]).status_code == 201
