"""A SQL server that reports a refused statement as an ordinary answer, whether to a call or to a preview."""

import pytest
from django.db import OperationalError

from chatapp.calls.sending import sql_errors
from chatapp.lib import disk
from chatapp.servers.listings import refresh_tools
from chatapp.servers.models import Server
from tests.audit.conftest import receipt
from tests.fakes.provider import Tool
from tests.previews.conftest import seen_by

ASK = {"name": "Everything", "server": "store", "tool": "*", "effect": "ask", "reviewers": "Finance"}
REFUSAL = "Error: permission denied for table orders"


@pytest.fixture
def answering(previewing, ledger):
    def make(mode, answer, **options):
        async def run_sql(sql: str) -> str:
            return answer

        async def read_log(name: str) -> str:
            return answer

        ledger.add_tool(run_sql)
        ledger.add_tool(read_log)
        team = previewing(mode, **{"rules": [ASK], **options})
        team.run(refresh_tools(Server.objects.get(label="store")))
        return team

    return make


@pytest.mark.parametrize(
    ("tool", "arguments", "answer", "state"),
    [
        ("run_sql", {"sql": "DELETE FROM orders"}, REFUSAL, "failed"),
        ("run_sql", {"sql": "DELETE FROM orders"}, "Database error: no such table", "failed"),
        ("run_sql", {"sql": "SELECT line FROM logs"}, f"line\n{REFUSAL}", "succeeded"),
        ("run_sql", {"sql": "DELETE FROM orders RETURNING 'Error: no'"}, "Error: no", "succeeded"),
        ("read_log", {"name": "today"}, REFUSAL, "succeeded"),
    ],
)
def test_only_a_sql_tools_own_error_makes_a_call_fail(answering, ledger, mode, tool, arguments, answer, state):
    team = answering(mode, answer)
    chat, call = team.propose(Tool("store", tool, arguments))
    team.finance.approve(call)
    [ended] = team.support.wait(chat)["calls"]
    assert (ended["state"], ended["result"], ledger.count(tool)) == (state, answer, 1)
    assert receipt(team.admin, call)["outcome"]["state"] == state


def test_the_answer_outlasts_an_outage_of_the_database(answering, monkeypatch):
    outages, look = [OperationalError("database is locked")], sql_errors.sql_argument

    def look_after_the_outage(tool):
        if outages:
            raise outages.pop()
        return look(tool)

    monkeypatch.setattr(disk, "OUTAGE_PAUSE", 0)
    monkeypatch.setattr(sql_errors, "sql_argument", look_after_the_outage)
    team = answering("direct", REFUSAL)
    chat, call = team.propose(Tool("store", "run_sql", {"sql": "DELETE FROM orders"}))
    team.finance.approve(call)
    [ended] = team.support.wait(chat)["calls"]
    assert (ended["state"], ended["result"], outages) == ("failed", REFUSAL, [])


def test_a_refused_count_is_no_preview(answering):
    reads = {"name": "Counts", "server": "store", "tool": "run_sql", "effect": "allow"}
    count = {"tool": "run_sql", "arguments": {"sql": '"SELECT count(*) FROM orders"'}}
    team = answering("direct", REFUSAL, rules=[ASK | {"tool": "read_log"}, reads], previews={"read_log": count})
    _, call = team.propose(Tool("store", "read_log", {"name": "today"}))
    preview = seen_by(team.finance, call)["preview"]
    assert (preview["state"], preview["text"]) == ("failed", f"The tool reported an error.\n{REFUSAL}")
