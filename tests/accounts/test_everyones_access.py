"""Admins see and revoke everyone's tokens, agents and grants. Auditors only see them."""

from datetime import timedelta

import pytest
from django.contrib.auth.models import Group
from django.core.management import call_command

from chatapp.accounts import tokens
from chatapp.accounts.models import Token, User
from chatapp.audit.models import Entry
from chatapp.calls.models import Grant
from chatapp.gateway.credentials import agent_for
from chatapp.web.presenters import paging
from tests.gateway.agents import call_as, new_agent
from tests.gateway.oauth_client import ORIGIN, App
from tests.people import LARGE, refund_of


@pytest.fixture(params=["page", "API"])
def revoke(request):
    def as_admin(team, kind, pk):
        if request.param == "page":
            assert team.browser("admin").post(f"/access/{kind}/{pk}/revoke/").status_code == 302
        else:
            assert team.admin.request("DELETE", f"{kind}/{pk}", None).status_code == 204
        team.settle()
        entry = Entry.objects.get(action=f"{kind.removesuffix('s')}.revoked", subject_id=str(pk))
        assert entry.actor_id == User.objects.get(username="admin").pk

    return as_admin


def names(person, path, field="name"):
    return [each[field] for each in person.get(path)["items"]]


def test_admins_and_auditors_see_everyones_and_no_secret(direct):
    direct.declare(users=[{"username": "auditor", "auditor": True}])
    service = User.objects.create_user("nightly", is_service=True, owners=Group.objects.get(name="Finance"))
    secret = tokens.create_token(service, "<b>Report", life=timedelta(days=3))
    call = call_as(direct, new_agent("nightly", "Job"), "echo", text="hi")
    direct.finance.approve({"id": call.pk}, grant="always")
    pair = App().connect(direct.browser("support"), name="Laptop")
    hidden = [secret, pair["access_token"], *Token.objects.values_list("sha256", flat=True)]

    assert (set(names(direct.admin, "tokens", "username")), names(direct.admin, "agents")) == ({"admin"}, ["Job"])
    assert direct.admin.get("grants")["count"] == 0
    for name in ("admin", "auditor"):
        reader, browser = direct.person(name), direct.browser(name)
        assert names(reader, "agents?everyone=true") == ["Laptop", "Job"]
        assert names(reader, "tokens?everyone=true&user=+Nightly") == ["Job", "<b>Report"]
        for user, expected in {"": ["Job"], "nightly": ["Job"], "finance-1": ["Job"], "finance": []}.items():
            assert names(reader, f"grants?everyone=true&user={user}", "agent") == expected
        for kind, text in {"tokens": "&lt;b&gt;Report", "agents": "OAuth", "grants": "by finance-1"}.items():
            page = browser.get(f"/access/?kind={kind}").text
            assert (text in page, "/revoke/" in page) == (True, name == "admin")
            shown = page + str(reader.get(f"{kind}?everyone=true"))
            assert [each for each in hidden if each in shown] == []

    for kind in ("tokens", "agents", "grants"):
        assert direct.finance.request("GET", f"{kind}?everyone=true", None).status_code == 403
        assert names(direct.outsider, f"{kind}?user=nightly", "id") == []
    for kind, pk in {"tokens": service.tokens.first().pk, "grants": Grant.objects.get().pk}.items():
        assert direct.browser("auditor").post(f"/access/{kind}/{pk}/revoke/").status_code == 403
        assert direct.person("auditor").request("DELETE", f"{kind}/{pk}", None).status_code in (403, 404)
    assert (service.tokens.count(), Grant.objects.count()) == (2, 1)
    User.objects.filter(pk=service.pk).update(is_active=False)
    assert names(direct.admin, "agents?everyone=true", "works") == [True, False]


def test_a_revoked_token_or_agent_stops_working_and_its_calls_are_withdrawn(direct, revoke):
    revoke(direct, "tokens", Token.objects.get(user__username="outsider").pk)
    assert direct.outsider.request("GET", "tokens", None).status_code == 401

    access_token = App().connect(direct.browser("support"))["access_token"]
    agent = agent_for(access_token, ORIGIN, "/mcp")
    call = call_as(direct, agent, "refund_order", order_id=1, amount=5)
    assert call.state == "pending"
    revoke(direct, "tokens", agent.pk)
    call.refresh_from_db()
    assert (call.state, agent_for(access_token, ORIGIN, "/mcp")) == ("cancelled", None)
    call_command("audit", "verify")


def test_a_grant_shows_its_last_use_and_once_revoked_meets_nothing_more(make_team, revoke):
    team = make_team(rules=[{"name": "Own", "server": "store", "tool": "refund_order", "effect": "ask"}, LARGE])
    team.support.approve(team.propose(refund_of(1))[1], grant="always")
    team.settle()
    assert names(team.admin, "grants?everyone=true", "used_at") == [None]
    assert team.propose(refund_of(2))[1]["state"] == "succeeded"
    [grant] = team.admin.get("grants?everyone=true")["items"]
    assert grant["used_at"] > grant["created_at"] and grant["expires_at"] is None
    assert "Last used" in team.browser("admin").get("/access/?kind=grants").text

    _, call = team.propose(refund_of(900))
    assert team.support.queue() == []
    revoke(team, "grants", grant["id"])
    assert [each["id"] for each in team.support.queue()] == [call["id"]]


def test_the_page_is_searched_and_paged_and_a_revoking_keeps_the_place(direct):
    person, browser = User.objects.create_user("büro-lead"), direct.browser("admin")
    made = Token.objects.bulk_create(
        Token(user=person, name=f"T{number}", scopes=["read"], sha256=number) for number in range(paging.SIZE + 1)
    )

    def listed(query):
        return [token.name for token in browser.get(f"/access/?{query}").context["page"]]

    assert (len(listed("user=+BÜRO+")), listed("user=BÜRO&page=2"), listed("user=büro&page=9")) == (50, ["T0"], ["T0"])
    assert [listed(f"user={text}") for text in ("%25", "%00x", "é(")] == [[], [], []]
    assert "in their user name" in browser.get("/access/?user=nobody").text
    assert "No agents" in browser.get("/access/?kind=agents&page=x").text
    for words in ("“T0” of büro-lead no longer works.", "It was already revoked."):
        reply = browser.post(f"/access/tokens/{made[0].pk}/revoke/?user=lead&page=2", follow=True)
        assert (reply.redirect_chain, words in reply.text) == ([("/access/?user=lead&page=2", 302)], True)
