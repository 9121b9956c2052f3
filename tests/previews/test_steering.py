"""No call's arguments turn a preview into a write, also where the rules would not notice."""

import pytest

from tests.gateway.agents import call_as, new_agent
from tests.people import REFUND, REFUNDS

EVERYTHING = [{**REFUNDS, "tool": "*"}]  # The call matches it too, so it stops no preview.
UNTOUCHED = [(1, "a"), (2, "a")]
COUNT = {"execute_sql": {"tool": "execute_sql", "arguments": {"sql": 'sql(args.sql, "sqlite").count_query'}}}


def test_the_count_of_an_update_is_shown_and_nothing_is_written(previewing, orders):
    team = previewing(rules=EVERYTHING, previews=COUNT)
    call = call_as(team, new_agent(), "execute_sql", sql="UPDATE orders SET status = 'closed' WHERE id > 0")
    assert (call.preview.text, orders.rows) == ("[[2]]", UNTOUCHED)


def test_a_statement_that_cannot_be_counted_sends_nothing(previewing, ledger):
    team, agent = previewing(rules=EVERYTHING, previews=COUNT), new_agent()
    statements = [
        "UPDATE orders SET status = 'x'; DELETE FROM orders",
        "DELETE FROM orders WHERE id IN (SELECT id FROM orders)",
        "DELETE FROM orders WHERE writefile('a', 'b')",
        "DELETE FROM orders WHERE id = 1 /* */; DROP TABLE orders --",
        "DROP TABLE orders",
    ]
    calls = [call_as(team, agent, "execute_sql", sql=sql) for sql in statements]
    assert ({(call.state, call.preview.state) for call in calls}, ledger.calls) == ({("pending", "failed")}, [])


@pytest.mark.parametrize(
    ("source", "harmless", "harmful"),
    [
        ('"SELECT * FROM orders WHERE id = " + args.text', "1", ["1; DELETE FROM orders", "1; SELECT 2", "f(1)"]),
        ("args.text", "SELECT 1", ["DELETE FROM orders", "", "PRAGMA user_version = 3"]),
        ('"EXPLAIN " + args.text', "SELECT 1", ["ANALYZE DELETE FROM orders", "SELECT 1; DELETE FROM orders"]),
        ('"SELECT \'" + args.text + "\'"', "a", ["'; DELETE FROM orders; --", "\\'; DELETE FROM orders; --"]),
    ],
)
def test_sql_that_is_made_from_a_calls_arguments_must_be_one_read(previewing, ledger, source, harmless, harmful):
    team = previewing(rules=EVERYTHING, previews={"echo": {"tool": "execute_sql", "arguments": {"sql": source}}})
    agent = new_agent()
    for text in harmful:
        assert "more than one read" in call_as(team, agent, "echo", text=text).preview.note
    assert ledger.calls == []
    assert call_as(team, agent, "echo", text=harmless).preview.is_ready


def test_a_preview_never_repeats_its_call(previewing, orders):
    arguments = {"order_id": "args.order_id", "amount": "args.amount > 700 ? 0 : args.amount"}
    team = previewing(rules=EVERYTHING, previews={"refund_order": {"tool": "refund_order", "arguments": arguments}})
    call = call_as(team, new_agent(), "refund_order", **REFUND, reason="One more argument")
    assert ("the call itself" in call.preview.note, orders.refunds) == (True, 0)


@pytest.mark.parametrize(
    ("name", "source", "harmless", "harmful"),
    [
        ("query", '"SELECT * FROM orders WHERE id = " + args.text', "1", "1; DELETE FROM orders"),
        ("query", "args.text", "SELECT 1", "/* */ DELETE FROM orders"),
        ("command", '"cat " + args.text', "notes/a.txt", "a.txt; rm a.txt"),
        ("command", '"git diff " + args.text.lowerAscii()', "MAIN", "--OUTPUT=a.txt"),
        ("words", '["sh", "-c", "cat " + args.text]', "a.txt", "$(rm a.txt)"),
    ],
)
def test_nor_is_a_tool_steered_that_does_not_say_what_it_runs(previewing, ledger, name, source, harmless, harmful):
    async def run(query: str = "", command: str = "", words: list[str] = ()) -> str:
        return "Done"

    ledger.add_tool(run)
    team = previewing(rules=EVERYTHING, previews={"echo": {"tool": "run", "arguments": {name: source}}})
    previews = [call_as(team, new_agent(), "echo", text=text).preview.state for text in (harmful, harmless)]
    assert (previews, ledger.count("run")) == (["failed", "ready"], 1)
