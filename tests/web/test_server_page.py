"""A server's page, and the same facts in the API."""

import re
from html import unescape

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils.html import strip_tags

from chatapp.calls.models import Call
from chatapp.servers.models import Server, Tool
from tests.fakes import provider as fake
from tests.people import LARGE, READS, REFUND, SMALL, states


def words(reply):
    assert reply.status_code == 200
    return " ".join(unescape(strip_tags(reply.text)).split())


def field(name):
    return f"arg-{name.encode().hex()}"


@pytest.fixture
def team(make_team):
    team = make_team(rules=[READS, SMALL, LARGE])
    team.server = Server.objects.get()
    team.path = f"/servers/{team.server.pk}/"
    team.tool = lambda name: f"{team.path}tools/{Tool.objects.get(name=name).pk}/"
    team.facts = lambda person: person.get(f"servers/{team.server.pk}")
    assert "Not tried yet" in words(team.browser("support").get(team.path))
    team.browser("support").post(f"{team.path}test/")
    return team


def test_the_page_and_the_api_say_how_it_connects_and_what_applies_to_each_tool(team):
    page, facts = words(team.browser("support").get(team.path)), team.facts(team.support)
    for said in (
        "Connected",
        "Direct: Sayso connects. It is set to direct.",
        "get_order Reads Look up an order. Allowed by “Reads”",
        "May write Refund an amount on an order. Allowed by “Small refunds” unless “Refunds over 500” applies",
        "Asks you by default",
        f"about {facts['tokens']} tokens",
    ):
        assert said in page
    assert facts["modes"] == [{"mode": "direct", "why": "It is set to direct.", "providers": ["main"]}]
    shown = ("claims_read_only", "effect", "rules", "conditional_rules")
    assert [[tool[key] for key in shown] for tool in facts["tools"][:2]] == [
        [True, "allow", ["Reads"], []],
        [False, "allow", ["Small refunds"], ["Refunds over 500"]],
    ]
    assert team.browser("support").post(f"{team.path}test/").status_code == 404


def test_switches_change_only_what_they_name_and_the_total_follows(team):
    admin, cost = team.browser("admin"), {tool["name"]: tool["tokens"] for tool in team.facts(team.admin)["tools"]}
    team.provider.script(fake.Use(fake.Tool("store", "echo", {"text": "hi"})))
    chat = team.support.ask()
    admin.post(f"{team.tool('whoami')}switch/")
    total = words(admin.post(f"{team.tool('echo')}switch/"))
    assert f"2 of 4 in use, adding about {cost['get_order'] + cost['refund_order']} tokens" in total
    assert (states(team.support.wait(chat)), team.browser("support").get(team.tool("echo")).status_code) == (
        ["blocked"],
        404,
    )

    def switch(**body):
        reply = team.admin.post(f"servers/{team.server.pk}/tools", **body)
        return reply.json().get("detail") or [tool["name"] for tool in team.facts(team.support)["tools"]]

    assert switch(preset="reads", tools={"echo": True}) == ["get_order", "echo"]
    assert "no tool “nothing”" in switch(preset="all", tools={"nothing": True})
    assert switch() == ["get_order", "echo"]
    assert (switch(preset="all"), Server.objects.get().allowed_tools) == (list(cost), None)


def test_five_hundred_tools_take_no_more_queries_than_four(team):
    own, browser = team.own_server("support", "mine", repeatable_tools=["echo"]), team.browser("support")

    def queries():
        team.settle()
        with CaptureQueriesContext(connection) as made:
            assert browser.get(f"/servers/{own.pk}/").status_code == 200
            team.support.get(f"servers/{own.pk}")
        return len(made)

    queries()
    few = queries()
    Tool.objects.bulk_create(Tool(server=own, name=f"get_{number}", input_schema={}) for number in range(496))
    assert queries() == few


def test_a_definition_of_any_shape_is_shown_as_text_with_nothing_hidden(team):
    described = {"type": "array", "items": {"type": "string"}, "description": "<b>x</b>\u202e", "default": []}
    schema = {"properties": {"tags": described, "odd": 7, "speed": {"enum": [1, "a"]}}, "required": ["speed", {}]}
    team.server.tools.create(name="tag", description="Tags\u200b", input_schema=schema)
    for path in (team.tool("tag"), f"{team.tool('tag')}run/"):
        reply = team.browser("support").get(path)
        assert not re.search("<b>|[\u200b\u202e]", reply.text)
        assert ("Tags\\u200b" in words(reply), "<b>x</b>\\u202e" in words(reply)) == (True, True)
    shown = words(team.browser("support").get(team.tool("tag")))
    assert ("Optional · list of text values · [] if not given" in shown, 'Required · one of 1, "a"' in shown) == (
        True,
        True,
    )


def test_the_form_keeps_what_was_typed_until_it_fits_and_then_opens_the_chat(team):
    browser, path = team.browser("support"), f"{team.tool('refund_order')}run/"
    typed = {field("order_id"): "10.5", field("amount"): " 640 ", field("reason"): "Keep\r\nme"}
    reply = browser.post(path, typed)
    assert ("Enter a whole number" in words(reply), "Keep me" in words(reply), Call.objects.count()) == (True, True, 0)
    leaky = browser.post(path, {**typed, field("order_id"): "1", field("reason"): team.ledger.token})
    assert ("credentials" in words(leaky), Call.objects.count()) == (True, 0)
    assert "Waiting for Finance" in words(browser.post(path, {**typed, field("order_id"): "1042"}, follow=True))
    assert (Call.objects.get().arguments, team.ledger.calls) == ({**REFUND, "reason": "Keep\nme"}, [])
