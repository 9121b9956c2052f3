"""What a listing says besides a tool's definition: its title, and that it is gone."""

import pytest
from django.urls import reverse

from chatapp.calls.models import Call
from chatapp.servers.models import Tool as StoredTool
from tests.engine.test_changed_tools import held, offered
from tests.fakes.provider import Tool, Use
from tests.fakes.raw_mcp import RawServer
from tests.people import lookup, refund, refund_of, states

ISSUE = {"name": "jira_gi", "title": "Get a ticket", "inputSchema": {"type": "object"}}


@pytest.fixture
def jira(direct):
    with RawServer({None: {"tools": [dict(ISSUE)]}}) as raw:
        raw.tool = raw.pages[None]["tools"][0]
        raw.row = direct.own_server("support", "jira", url=raw.url, token="")
        yield raw


def propose(team):
    team.provider.script(Use(Tool("jira", "jira_gi")))
    return team.support.ask(servers=["jira"])


def approve(team):
    chat = propose(team)
    team.support.approve(chat["calls"][0])
    return team.support.wait(chat)


def test_a_title_is_shown_beside_the_exact_name_and_finds_its_calls(direct, jira):
    chat, browser = propose(direct), direct.browser("support")
    for page in (reverse("server", args=[jira.row.pk]), reverse("chat", args=[chat["id"]]), reverse("queue")):
        text = browser.get(page).text
        assert ("Get a ticket" in text, "jira_gi" in text, "Jira gi" in text) == (True, True, False), page
    for query in ({}, {"q": "ticket"}, {"tool": "get a ticket"}, {"tool": "jira_gi (Get a ticket)"}):
        assert ">jira_gi (Get a ticket)<" in browser.get(reverse("activity"), query).text, query
    assert direct.support.get(f"servers/{jira.row.pk}")["tools"][0]["title"] == "Get a ticket"


@pytest.mark.parametrize(
    ("listed", "shown"),
    [
        ({"annotations": {"title": "From the hints"}}, "jira_gi (From the hints)"),
        ({"title": "Two\n lines", "annotations": {"title": "From the hints"}}, "jira_gi (Two lines)"),
        ({"title": "x" * 500}, f"jira_gi ({'x' * 79}…)"),
        ({"title": "JIRA GI"}, "Jira gi"),
        ({"title": {"en": "Not text"}}, "Jira gi"),
    ],
)
def test_a_title_is_one_short_line_and_never_stands_alone(direct, listed, shown):
    with RawServer({None: {"tools": [{"name": "jira_gi", **listed}]}}) as raw:
        assert direct.own_server("support", "jira", url=raw.url, token="").tools.get().title == shown


def test_a_changed_title_is_held_and_an_earlier_call_keeps_the_one_that_its_reviewer_saw(direct, jira):
    approve(direct)
    jira.tool["title"] = "Only looks"
    assert (states(approve(direct)), len(jira.calls)) == (["blocked"], 1)
    assert "Only looks" in direct.browser("support").get(reverse("server", args=[jira.row.pk])).text
    assert StoredTool.objects.get(name="jira_gi").heading == "Get a ticket"
    [tool] = direct.support.get(f"servers/{jira.row.pk}")["tools"]
    direct.support.post(f"servers/{jira.row.pk}/accept", tools={"jira_gi": tool["offered_hash"]})
    assert states(approve(direct)) == ["succeeded"]
    assert [call.heading for call in Call.objects.all()] == ["Get a ticket", "Get a ticket", "Only looks"]


def test_a_tool_that_was_pinned_before_titles_were_kept_gains_its_title_and_is_not_held(direct, jira):
    StoredTool.objects.update(listed_title=None)
    assert states(approve(direct)) == ["succeeded"]
    assert StoredTool.objects.get(name="jira_gi").heading == "Get a ticket"


def test_a_dropped_tool_is_gone_after_the_listing_that_showed_it_and_comes_back_with_its_pin(team):
    other, _ = team.propose(refund_of(1))
    chat, call = team.propose(refund)
    dropped = team.ledger._mcp._tool_manager.get_tool("refund_order")
    team.ledger.remove_tool("refund_order")
    team.finance.approve(call)
    [call] = team.support.wait(chat)["calls"]
    assert (call["state"], call["failure"], "Nothing was sent" in call["note"]) == ("failed", "tool", True)
    assert "refund_order" not in offered(team)
    assert "refund_order" not in [tool["name"] for tool in team.admin.get("servers")["items"][0]["tools"]]
    assert team.support.look(other)["calls"][0]["note"] == "The server no longer offers this tool."

    team.ledger._mcp._tool_manager._tools["refund_order"] = dropped
    team.propose(lookup)
    assert ("refund_order" in offered(team), held(team)[1]) == (True, {})
