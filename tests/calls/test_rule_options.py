"""Time, SQL, fallbacks, messages and the switch, through the whole product."""

from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from chatapp import jobs
from chatapp.calls import rechecks
from chatapp.calls.models import Call
from chatapp.gateway import catalog, standings
from chatapp.lib import locks
from chatapp.policy import sql
from chatapp.servers.models import Server
from tests.fakes.provider import Say, Tool, Use
from tests.gateway.agents import call_as, new_agent
from tests.people import READS, REFUNDS, SMALL, lookup, refund, refund_of, states

NOTHING_ELSE = {"name": "Nothing else", "server": "store", "effect": "deny", "fallback": True}
ECHO = {"server": "store", "tool": "echo"}


def between(first, last):
    """A condition that holds from so many hours from now until so many."""
    start, end = ((timezone.now() + timedelta(hours=hours)).isoformat() for hours in (first, last))
    return f'now >= timestamp("{start}") && now < timestamp("{end}")'


@pytest.mark.parametrize(("hours", "state"), [(0, "succeeded"), (2, "blocked"), (4, "succeeded")])
def test_a_deny_rule_is_judged_when_the_call_is_sent_and_not_while_it_waits(make_team, mode, clock, hours, state):
    team = make_team(mode, rules=[REFUNDS])
    team.declare(rules=[{**SMALL, "name": "Not at night", "effect": "deny", "when": between(1, 3)}])
    chat, call = team.propose(refund)
    for _ in range(hours):
        clock.shift(timedelta(hours=1))
        rechecks.review_open_calls()
        assert states(team.support.wait(chat)) == ["pending"]
    team.finance.approve(call)
    assert (states(team.support.wait(chat)), len(team.ledger.calls)) == ([state], state == "succeeded")


@pytest.mark.parametrize("hours", [(-1, 1), (1, 3)])
def test_an_ask_rule_applies_if_it_matched_then_or_matches_now(make_team, clock, hours):
    team = make_team(rules=[])
    team.declare(rules=[{**REFUNDS, "when": between(*hours)}])
    chat, call = team.propose(refund)
    clock.shift(timedelta(hours=2))
    assert (team.support.approve(call).status_code, team.ledger.calls) == (403, [])
    team.settle()
    assert team.finance.approve(*team.finance.queue()).status_code == 200
    assert states(team.support.wait(chat)) == ["succeeded"]


def test_deny_all_but_these(make_team):
    team = make_team(rules=[READS, {**REFUNDS, "when": "args.amount < 500"}, NOTHING_ELSE])
    team.provider.script(Use(lookup, refund_of(40), refund, Tool("store", "echo", {"text": "Hello"})))
    chat = team.support.ask()
    assert states(chat) == ["succeeded", "pending", "blocked", "blocked"]
    edit = team.finance.approve(chat["calls"][1], arguments={"order_id": 1042, "amount": 500})
    assert (edit.status_code, "Nothing else" in edit.json()["detail"]) == (422, True)
    assert [tool["name"] for tool in team.run(catalog.list_tools(new_agent(), "store"))] == [
        "get_order",
        "refund_order",
    ]
    tools = {tool["name"]: tool for tool in team.admin.get(f"servers/{Server.objects.get().pk}")["tools"]}
    assert (tools["refund_order"]["conditional_rules"], tools["echo"]["conditional_rules"]) == (["Refunds"], [])


def test_neither_a_personal_rule_nor_a_grant_displaces_a_fallback(make_team):
    team = make_team(rules=[])
    _, call = team.propose(refund_of(1), Say("Done."))
    team.support.approve(call, grant="always")
    team.settle()
    team.declare(rules=[{**NOTHING_ELSE, "effect": "ask", "reviewers": "Finance"}])
    own = team.own_server("support", "mine")
    assert team.support.post("rules", name="Mine", server="mine", effect="allow").status_code == 201
    for server in (own, Server.objects.get(label="store")):
        team.support.post(f"servers/{server.pk}/calls", tool="refund_order", arguments={"order_id": 1, "amount": 2})
    team.settle()
    assert (len(team.finance.queue()), len(team.ledger.calls)) == (2, 1)


def test_a_rule_that_is_off_does_nothing_and_switching_it_on_reaches_waiting_calls(make_team):
    never = {**SMALL, "name": "Never", "effect": "deny", "enabled": False}
    team = make_team(rules=[{**SMALL, "enabled": False}, never])
    chat, call = team.propose(refund)
    assert call["state"] == "pending"
    team.declare(rules=[{**never, "enabled": True}])
    assert states(team.support.wait(chat)) == ["blocked"]


def test_a_deny_rules_message_reaches_the_requester_and_the_model_as_text(make_team, mode):
    words = "Use the <b>returns</b> portal."
    team = make_team(mode, rules=[{**SMALL, "name": "Secret name", "effect": "deny", "message": words}])
    chat, call = team.propose(refund, Say("I cannot."))
    assert (words in call["note"], words in team.told(), "Secret name" in team.told()) == (True, True, False)
    assert "Use the &lt;b&gt;returns&lt;/b&gt; portal." in team.browser("support").get(f"/chats/{chat['id']}/").text


def test_an_ask_rules_message_is_on_the_card_and_is_told_to_an_agent_and_after_a_denial(make_team):
    words = "Finance answers within a day."
    team = make_team(rules=[{**REFUNDS, "message": words}])
    chat, call = team.propose(refund, Say("Denied."))
    assert words in team.browser("support").get(f"/chats/{chat['id']}/").text
    team.finance.deny(call)
    team.support.wait(chat)
    assert words in team.told()
    agent = new_agent()
    assert words in standings.read(agent, "", call_as(team, agent, "refund_order", order_id=1, amount=1).pk).waits_for


@pytest.fixture
def parsed_under_lock(monkeypatch):
    """For each text that is parsed, whether that was in a transaction. Each one ends with the parser's memory empty."""
    found, parse, append = [], sql.parse, locks._append_to_chain

    def watched(text, dialect):
        found.append(connection.in_atomic_block)
        return parse(text, dialect)

    def forgetting():
        if any(row.action.startswith("call.") for row in locks.collected()):
            sql.forget()  # as if the next step were another process's
        append()

    monkeypatch.setattr(sql, "parse", watched)
    monkeypatch.setattr(locks, "_append_to_chain", forgetting)
    sql.forget()
    return found


def test_sql_is_judged_by_what_it_does_and_is_never_parsed_under_a_lock(make_team, mode, parsed_under_lock):
    when = 'requester.name == "outsider" ? false : sql(args.text, "postgres").kind == "read"'
    reads = {**ECHO, "name": "Reads", "effect": "allow", "when": when}
    team = make_team(mode, rules=[reads, {**NOTHING_ELSE, "effect": "ask", "reviewers": "Finance"}])
    hidden = "select 1; do $$ begin execute 'dr'||'op table orders'; end $$"
    chat, call = team.propose(Tool("store", "echo", {"text": hidden}), Say("Done."))
    assert (call["state"], team.ledger.calls) == ("pending", [])
    rechecks.review_open_calls()
    team.finance.approve(call, **{} if mode == "hosted" else {"arguments": {"text": "delete from orders"}})
    assert states(team.support.wait(chat)) == ["succeeded"]
    assert call_as(team, new_agent(), "echo", text="select 2").state == "succeeded"
    team.support.post(f"servers/{Server.objects.get().pk}/calls", tool="echo", arguments={"text": "select 3"})
    team.run(jobs.idle())
    assert list(Call.objects.values_list("state", flat=True)) == 3 * ["succeeded"]
    assert (len(parsed_under_lock) > 5, any(parsed_under_lock)) == (True, False)
