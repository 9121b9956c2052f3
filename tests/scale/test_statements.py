"""What a message, an approval and an agent's call cost in statements. A feature that needs more says so here."""

import re
from collections import Counter
from contextlib import contextmanager

import pytest
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.utils import CursorWrapper
from django.db.models.sql.compiler import SQLCompiler
from django.http import QueryDict

from chatapp.chats.models import Turn
from chatapp.servers.mcp import client
from chatapp.web.live.page import EVERYTHING, LivePage
from tests.fakes.provider import Say
from tests.gateway.wire import facts, serving
from tests.people import REFUND, refund, refund_of, states

ABOUT_ROWS = re.compile(r"(SELECT (?!pg_advisory)|INSERT|UPDATE|DELETE)")


@pytest.fixture
def counting(monkeypatch):
    """In all threads. `compiled` counts those that Django built for the occasion, which cost several times as much."""

    @contextmanager
    def counting():
        counts = Counter()

        def count(owner, method, name, applies=lambda *_: True):
            original = getattr(owner, method)

            def counted(self, *arguments, **named):
                counts[name] += bool(applies(*arguments))
                return original(self, *arguments, **named)

            patch.setattr(owner, method, counted)

        with monkeypatch.context() as patch:
            count(CursorWrapper, "execute", "statements", lambda sql, *_: ABOUT_ROWS.match(sql))
            count(BaseDatabaseWrapper, "commit", "transactions")
            count(SQLCompiler, "execute_sql", "compiled")
            yield counts

    return counting


def at_most(counts, **limits):
    """Gives those that are over, with their counts."""
    return {name: counts[name] for name, limit in limits.items() if not counts[name] <= limit}


def send(browser, chat, text):
    assert browser.post(f"/chats/{chat['id']}/messages/", {"text": text, "key": text}).status_code == 204


@pytest.mark.parametrize(("earlier", "statements"), [(0, 56), (1, 62)])
def test_from_send_to_the_stored_answer(direct, counting, earlier, statements):
    direct.support.ask("Hello")  # This lists the server, and finds out what the provider is.
    browser, chat = direct.browser("support"), direct.support.post("conversations").json()
    for _ in range(earlier):
        direct.support.say(chat, "Before")
    direct.provider.script(Say("Hi."))

    with counting() as counts:
        send(browser, chat, "Hello")
        direct.settle()

    assert direct.support.look(chat)["messages"][-1]["text"] == "Hi."
    assert counts["transactions"] == 3
    assert at_most(counts, statements=statements, compiled=0) == {}


def test_from_approve_to_the_request_at_the_server(direct, counting, monkeypatch):
    direct.finance.approve(direct.propose(refund_of(1))[1])
    direct.settle()
    chat, call = direct.propose(refund)
    browser, call_tool, before_sending = direct.browser("finance-1"), client.call_tool, Counter()

    def note_and_call(*arguments, **named):
        before_sending.update(counts)
        return call_tool(*arguments, **named)

    monkeypatch.setattr(client, "call_tool", note_and_call)
    monkeypatch.setattr("chatapp.lib.urgency.MOST_SECONDS", 60)  # Other jobs must wait, however slow the machine.
    with counting() as counts:
        browser.post(f"/calls/{call['id']}/decision/", {"decision": "approve", "revision": 1})
        direct.settle()

    assert states(direct.support.look(chat)) == ["succeeded"]
    assert before_sending["transactions"] == 2
    assert at_most(before_sending, statements=86, compiled=0) == {}


def test_an_agents_call_that_a_rule_allows(direct, counting, monkeypatch):
    monkeypatch.setattr("chatapp.calls.sending.direct.RECENT_LISTING", 60)  # However slow the machine is.
    monkeypatch.setattr("chatapp.gateway.watching.LOOK_SECONDS", 60)
    direct.declare(rules=[{"name": "Refunds", "server": "store", "tool": "refund_order", "effect": "allow"}])
    with serving(direct) as gateway:
        agent = gateway.agent()
        agent.call("store__refund_order", REFUND | {"order_id": 1})
        direct.settle()

        with counting() as counts:
            result = agent.call("store__refund_order", REFUND)
            direct.settle()

    assert facts(result)["state"] == "succeeded"
    assert at_most(counts, statements=90, compiled=0, transactions=3) == {}


def test_redrawing_a_finished_turn(direct, counting):
    chat = direct.support.ask("Hello")
    page = LivePage(direct.browser("support").session.session_key, QueryDict(f"chat={chat['id']}"))
    page.update(set(EVERYTHING), set())
    direct.support.say(chat, "Again")
    changed = {str(Turn.objects.get(text="Again").pk)}

    with counting() as counts:
        assert "Again" in page.update({"own_link"}, changed).html

    assert at_most(counts, statements=11, compiled=0, transactions=0) == {}
