"""Using a reference server as a team would: declared in the apply file, asked for by the model, passed by the gate."""

from contextlib import contextmanager

import psycopg

from tests.fakes.provider import Say, Tool, Use
from tests.services import PostgreSQL

LABEL = "reference"


def local(command, **fields):
    return {"command": command[0], "args": command[1:], **fields}


@contextmanager
def orders_database():
    with PostgreSQL() as server, psycopg.connect(server.url(), autocommit=True) as connection:
        connection.execute("CREATE TABLE orders AS SELECT id, id * 100 AS total FROM generate_series(1, 3) id")
        yield server, connection


class Usage:
    def __init__(self, team, server, allowed=()):
        """Tools that match nothing in `allowed` wait for the person who asked."""
        self.team, self.person = team, team.support
        rules = [{"name": tool, "server": LABEL, "tool": tool, "effect": "allow"} for tool in allowed]
        team.declare(servers=[{"label": LABEL, "mode": "direct", **server}], rules=rules)

    def start(self, *calls):
        """A chat in which the model asks for each (tool, arguments) in turn. It does not wait."""
        self.team.provider.script(*(Use(Tool(LABEL, *call)) for call in calls), Say("Done"))
        return self.person.start("Go ahead", servers=[LABEL])

    def ask(self, *calls):
        return self.person.wait(self.start(*calls))

    def decide(self, chat, decide):
        """`decide` is the person's `approve` or `deny`. Returns the call as it ended."""
        waiting = chat["calls"][-1]
        assert waiting["state"] == "pending", chat
        assert decide(waiting).status_code == 200
        self.person.wait(chat)
        return self.person.get(f"calls/{waiting['id']}")
