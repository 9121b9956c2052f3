import json
import sqlite3
import threading
from functools import partial

import pytest
from mcp.server.mcpserver.exceptions import ToolError

from chatapp.calls.previews import reading
from chatapp.servers.listings import refresh_tools
from chatapp.servers.models import Server
from tests.people import READS, REFUNDS

ORDER = {"tool": "show_order", "arguments": {"order_id": "args.order_id"}}


class Orders:
    """More tools for the ledger, whose answers a test can change."""

    def __init__(self, ledger):
        self.ledger, self.fields, self.is_broken = ledger, {"status": "paid", "iban": "DE89370400440532013000"}, False
        self._lock, self._database = threading.Lock(), sqlite3.connect(":memory:", check_same_thread=False)
        self._database.executescript("CREATE TABLE orders (id, status); INSERT INTO orders VALUES (1, 'a'), (2, 'a');")

        async def show_order(order_id: int) -> str:
            if self.is_broken:
                raise ToolError("The archive is offline")
            return json.dumps({"order": order_id, **self.fields})

        async def execute_sql(sql: str) -> str:
            with self._lock:
                if sql.count(";") or not sql.upper().startswith(("SELECT", "UPDATE", "DELETE")):
                    self._database.executescript(sql)
                    return "Done"
                return json.dumps(self._database.execute(sql).fetchall())

        ledger.add_tool(show_order)
        ledger.add_tool(execute_sql)

    @property
    def reads(self):
        return [arguments["order_id"] for tool, arguments in self.ledger.calls if tool == "show_order"]

    @property
    def refunds(self):
        return self.ledger.count("refund_order")

    @property
    def rows(self):
        with self._lock:
            return self._database.execute("SELECT * FROM orders").fetchall()


def declare(team, previews, **fields):
    ledger = team.ledger
    store = {"label": "store", "url": ledger.url, "mode": team.mode, "token": ledger.token}
    team.declare(servers=[{**store, "previews": previews, **fields}])
    team.settle()


@pytest.fixture(autouse=True)
def _patience(monkeypatch):
    """Some tests hold a read back while they do something else, which takes long on a loaded machine."""
    monkeypatch.setattr(reading, "SECONDS", 120)


@pytest.fixture
def orders(ledger):
    return Orders(ledger)


@pytest.fixture
def previewing(make_team, orders):
    def make(mode="direct", rules=(READS, REFUNDS), previews=None, **fields):
        team = make_team(mode, rules=rules)
        declare(team, previews or {"refund_order": ORDER}, **fields)
        team.run(refresh_tools(Server.objects.get(label="store")))
        team.settle()
        team.change = partial(declare, team)
        return team

    return make


def seen_by(person, call):
    return person.get(f"calls/{call['id']}")
