"""An auditor reads the record as an admin does, and changes nothing by any route."""

import json
import re
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.http import QueryDict
from django.urls import get_resolver, resolve

from chatapp.accounts import auditors
from chatapp.accounts.models import Token, User, hash_of
from chatapp.accounts.tokens import bearer_of
from chatapp.api.routes import api
from chatapp.calls.models import Grant
from chatapp.gateway import credentials
from chatapp.lib.errors import Forbidden, Refused
from chatapp.policy.models import Rule
from chatapp.servers.models import Server
from chatapp.web.live.page import EVERYTHING, LivePage, NotAllowed
from tests import snapshots
from tests.accounts.acts import enrol, new_token, sign_in, who
from tests.audit.test_activity import pieces
from tests.fakes.provider import Tool
from tests.gateway.agents import new_agent
from tests.people import LARGE, PASSWORD, refund, states
from tests.web.routes import ROUTES
from tests.web.test_permissions import OF_THE_CHAT, address, every_route, subjects  # noqa: F401 (a fixture)

AUDITOR = {"username": "auditor", "auditor": True, "password": PASSWORD, "groups": ["Finance"]}
WRITES = ("POST", "PUT", "PATCH", "DELETE")
REFUSAL = "and changes nothing"
# Stated a second time, so that opening a route to auditors takes a change here too.
OWN_SIGN_IN = {
    *(f"accounts/{page}/" for page in ("login", "login/code", "logout", "sso", "sso/callback", "password", "reset")),
    *(f"accounts/two-factor/{page}" for page in ("", "confirm/", "codes/", "off/")),
    "accounts/reset/<pk>/<secret>/",
    "accounts/tokens/new/",
    "accounts/tokens/<pk>/revoke/",
    "accounts/new/<kind>/<ticket>/",
    "demo/switch/",
    "demo/enter/<secret>/<username>/",
}


def text_of(reply):
    return (b"".join(pieces(reply)) if reply.streaming else reply.content).decode()


def read(person, path):
    return person.request("GET", path, None)


def planted_token(user, scopes):
    """With scopes that Sayso would not give an auditor."""
    secret = f"sayso_planted_{user.pk}_{scopes[0]}"
    Token.objects.create(user=user, name="Planted", scopes=scopes, sha256=hash_of(secret))
    assert bearer_of(secret)  # Its first use of the day is noted, which is a write.
    return secret


def client_of(team, username):
    browser = team.browser(username)
    secret = planted_token(User.objects.get(username=username), ["read", "chat", "decide", "manage"])
    browser.defaults["HTTP_AUTHORIZATION"] = f"Bearer {secret}"
    return browser


def test_an_auditor_is_refused_on_every_writing_route_and_no_table_changes(direct, subjects):  # noqa: F811
    # They are made auditors behind the actions' back, so each keeps a right that only the refusal stands in front of.
    names = ["support", "finance-1", "admin"]
    User.objects.filter(username__in=names).update(is_auditor=True)
    clients = {name: client_of(direct, name) for name in names}
    operations = {
        (method.upper(), re.sub(r"{\w+}", "<>", path).lstrip("/"))
        for path, methods in api.get_openapi_schema()["paths"].items()
        for method in methods
    }
    direct.settle()
    before, sent, faults, refused = snapshots.take(), list(direct.ledger.calls), [], set()
    for pattern in dict.fromkeys(every_route(get_resolver().url_patterns)):
        if pattern in OWN_SIGN_IN:
            continue
        path, body, route = address(pattern, subjects), ROUTES[pattern].body, auditors.plain_route(pattern)
        for name, client in clients.items():
            for method in WRITES:
                if pattern.startswith("api/v1/") and (method, route) not in operations:
                    continue
                if method == "POST" and not pattern.startswith("api/v1/"):
                    reply = client.post(path, {**body, "form_key": "k" * 32})
                else:
                    reply = client.generic(method, path, json.dumps(body), "application/json")
                refused.add((method, route))
                if reply.status_code != 403 or REFUSAL not in reply.text:
                    faults.append(f"{method} {pattern} as {name} answers {reply.status_code}")
            shown = text_of(client.get(path))
            hidden = [*OF_THE_CHAT, "private-file", "the-message-that-led-here", "Order 1042 totals"]
            hidden += [direct.ledger.token, direct.provider.api_key]
            faults += [f"GET {pattern} as {name} shows {text}" for text in hidden if text in shown]
    direct.settle()
    after = snapshots.take()
    assert faults == []
    assert {each for each in operations if each[0] != "GET"} <= refused
    assert [table for table in before | after if before.get(table) != after.get(table)] == []
    assert direct.ledger.calls == sent


def test_a_route_that_is_added_later_refuses_an_auditor():
    for method, route in [("GET", "reports/"), ("POST", "activity/"), ("GET", "api/v1/new"), ("PUT", "api/v1/rules")]:
        with pytest.raises(Forbidden):
            auditors.check_route(User(is_auditor=True), method, route)


def test_neither_a_get_that_changes_things_nor_the_gateway_nor_a_live_queue_admits_an_auditor(direct):
    direct.declare(users=[AUDITOR])
    _, call = direct.propose(refund)
    browser = direct.browser("auditor")
    for path in ("/oauth/authorize?client_id=a", "/oauth/abc/callback/?code=1&state=2", "/admin/", "/approvals/"):
        reply = browser.get(path)
        assert (reply.status_code, REFUSAL in reply.text) == (403, True), path
    secret = planted_token(User.objects.get(username="auditor"), ["tools"])
    with pytest.raises(Forbidden, match=REFUSAL):
        credentials.agent_for(secret, "http://testserver", "/mcp")
    session = browser.session.session_key
    for query in ("tab=waiting", f"call={call['id']}", "chat="):
        with pytest.raises(NotAllowed):
            LivePage(session, QueryDict(query)).admit()
    page = LivePage(session, QueryDict())
    assert page.admit()
    assert page.update(set(EVERYTHING), set()).html == ""


@pytest.fixture
def record(direct):
    """A call that ran and one that waits, each with a secret, and a rule on a server that only Payroll is offered."""
    direct.declare(
        users=[AUDITOR, {"username": "exporter", "auditor": True, "service": True, "owners": "Finance"}],
        servers=[{"label": "payroll", "url": "https://payroll.example.com/mcp", "groups": ["Payroll"]}],
        rules=[
            {
                "name": "Salaries",
                "server": "payroll",
                "when": "total.amount > 7",
                "window": "3 days",
                "effect": "ask",
                "message": "Ask first.",
                "stages": [
                    {"manager": True, "escalate_after": "4h", "escalate_to": "Leads"},
                    {"reviewers": "Payroll", "approvals": 2},
                ],
            }
        ],
    )
    asked = Tool("store", "refund_order", {"order_id": 7, "amount": 5, "reason": "password: hunter2-hunter2"})
    chat, ran = direct.propose(asked)
    direct.finance.approve(ran)
    direct.support.wait(chat)
    return ran, direct.propose(asked)[1]


@pytest.mark.parametrize("name", ["auditor", "exporter"])
def test_the_api_answers_an_auditor_as_it_does_an_admin(direct, record, name):
    theirs, rule = direct.person(name), Rule.objects.get(name="Salaries")
    paths = ["activity", "activity?q=refund", "activity?q=hunter2", "activity/export", "activity/key", "audit/export"]
    paths += ["audit/export?format=csv", "rules", f"rules/{rule.pk}", "activity/rules", "usage", "budgets"]
    for path in paths:
        expected, reply = read(direct.admin, path), read(theirs, path)
        assert (reply.status_code, text_of(reply)) == (200, text_of(expected)), path
    assert theirs.get("activity")["count"] == 2
    assert "hunter2" not in read(theirs, "activity").text
    assert "hunter2" in read(direct.finance, "activity").text
    for call in record:
        assert read(theirs, f"calls/{call['id']}/receipt").status_code == 200
        assert read(theirs, f"calls/{call['id']}").status_code == 403
    assert read(direct.finance, "audit/export").status_code == 403


def main_part(reply):
    assert reply.status_code == 200
    text = text_of(reply)
    if "<main" not in text:
        return text
    text = text[text.index("<main") : text.index("</main>")]
    return re.sub(r"<p>(As an auditor you see|You do not review this call).*?</p>", "", text)


def test_the_pages_show_an_auditor_what_they_show_an_admin(direct, record):
    admin, auditor = direct.browser("admin"), direct.browser("auditor")
    paths = ["/activity/", "/activity/?q=hunter2", "/activity/export/", "/activity/log/", "/activity/log/export/"]
    for path in [*paths, f"/activity/{record[0]['id']}/"]:
        assert main_part(auditor.get(path)) == main_part(admin.get(path)), path
    waiting = auditor.get(f"/calls/{record[1]['id']}/", follow=True)
    assert (waiting.request["PATH_INFO"], "hunter2" in waiting.text) == (f"/activity/{record[1]['id']}/", False)

    listed = [[(rule, flaws) for rule, _, flaws in each.get("/rules/").context["shared"]] for each in (admin, auditor)]
    assert listed[0] == listed[1]
    page = main_part(auditor.get(f"/rules/{Rule.objects.get(name='Salaries').pk}/", follow=True))
    said = ["payroll", "total.amount &gt; 7", "Ask first.", "Leads is asked too", "2 approvals from Payroll"]
    assert [words for words in [*said, "Over the last"] if words not in page] == []


def test_nobody_elses_personal_rule_is_an_auditors_to_read(direct):
    direct.declare(users=[AUDITOR])
    support = User.objects.get(username="support")
    server = Server.objects.create(owner=support, label="own", url=direct.ledger.url)
    rule = Rule.objects.create(owner=support, server=server, name="Mine")
    assert direct.browser("auditor").get(f"/rules/{rule.pk}/read/").status_code == 404
    assert read(direct.person("auditor"), f"rules/{rule.pk}").status_code == 404


def test_an_auditor_lands_on_activity_and_no_link_or_button_leads_to_a_refusal(direct, record):
    new_agent()
    Grant.objects.create(
        user=User.objects.get(username="support"), tool=Server.objects.get(label="store").tools.first()
    )
    browser, reply = sign_in("auditor")
    new_token(browser, "read")
    assert browser.get(reply.url, follow=True).request["PATH_INFO"] == "/activity/"
    waiting, seen, faults = ["/activity/"], set(), []
    while waiting:
        page = waiting.pop()
        if (route := resolve(page.partition("?")[0]).route) in seen:
            continue
        seen.add(route)
        reply = browser.get(page, follow=True)
        if reply.status_code != 200:
            faults.append(f"{page} answers {reply.status_code}")
        elif reply["Content-Type"].startswith("text/html"):
            waiting += re.findall(r'(?:<a [^>]*href|hx-get|data-url)="(/[^"#]*)', reply.text.replace("&amp;", "&"))
            forms = re.findall(r'<form [^>]*method="post"[^>]*>', reply.text)
            targets = [(re.findall(r'action="([^"?]*)', form) or [page])[0] for form in forms]
            for target in [*targets, *re.findall(r'hx-post="([^"?]*)', reply.text)]:
                if re.sub(r"<\w+:", "<", resolve(target).route) not in OWN_SIGN_IN:
                    faults.append(f"{page} posts to {target}")
    assert faults == []
    assert {"activity/log/", "activity/<uuid:pk>/", "rules/<int:pk>/read/", "accounts/tokens/new/"} <= seen


def test_an_auditor_keeps_their_own_sign_in_safe(direct):
    direct.declare(users=[AUDITOR])
    browser, _ = sign_in("auditor")
    assert len(enrol(browser)[1]) == 10
    new = "another-long-password"
    browser.post("/accounts/password/", {"old_password": PASSWORD, "new_password1": new, "new_password2": new})
    assert who(browser).check_password(new)
    for scopes in (["read", "decide"], ["tools"]):
        reply = browser.post("/accounts/tokens/new/", {"name": "Bot", "scopes": scopes, "life": 0})
        assert "can only have the scope “read”" in reply.text
    first, second = new_token(browser, "read"), new_token(browser, "read")
    newer, older = who(browser).tokens.all()
    others = Token.objects.exclude(user=newer.user).first()
    assert browser.post(f"/accounts/tokens/{others.pk}/revoke/").status_code == 404
    browser.post(f"/accounts/tokens/{older.pk}/revoke/")
    assert (read(first, "activity").status_code, read(second, "activity").status_code) == (401, 200)
    browser.post("/accounts/logout/")
    assert who(browser) is None


def test_the_command_gives_an_auditor_only_a_token_that_reads(direct):
    direct.declare(users=[AUDITOR])
    call_command("token", "auditor", stdout=(printed := StringIO()))
    assert bearer_of(printed.getvalue().strip()).api_token.scopes == ["read"]
    with pytest.raises(CommandError, match="only have the scope “read”"):
        call_command("token", "auditor", "--scope", "tools", "--name", "Bot")


def test_a_new_auditors_votes_calls_tokens_agents_and_sessions_end(make_team):
    team = make_team(rules=[LARGE])
    chat, call = team.propose(refund)
    team.finance.approve(call)
    new_agent("finance-1")
    browser = team.browser("finance-1")
    team.declare(users=[{"username": "finance-1", "auditor": True}])
    assert (who(browser), Token.objects.filter(user__username="finance-1").count()) == (None, 0)
    team.declare(users=[{"username": "finance-1", "auditor": False}])
    team.finance_2.approve(call)
    assert (states(team.support.wait(chat)), team.ledger.calls) == (["pending"], [])
    team.declare(users=[{"username": "support", "auditor": True}])
    assert team.admin.get("activity")["items"][0]["state"] == "cancelled"


def test_nobody_is_both_an_admin_and_an_auditor(direct):
    with pytest.raises(Refused, match=r"user admin: .*both an admin and an auditor"):
        direct.declare(users=[{"username": "admin", "auditor": True}])
    support = User.objects.get(username="support")
    typed = {"username": "support", "is_active": "on", "is_auditor": "on"}
    browser, path = direct.browser("admin"), f"/admin/accounts/user/{support.pk}/change/"
    assert "both an admin and an auditor" in browser.post(path, {**typed, "is_superuser": "on"}).text
    assert browser.post(path, typed).status_code == 302
    assert list(User.objects.filter(is_auditor=True)) == [support]
