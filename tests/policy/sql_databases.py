"""Real databases that let a statement do anything, and tell afterwards what it did."""

import sqlite3
from contextlib import suppress
from dataclasses import dataclass

import psycopg

from tests.policy.sql_samples import TABLES

WATCHED_TABLES = {"customers", "orders", "salaries"}
# Each of these names a function that writes. Most are keywords or functions to sqlglot.
TRAPS = """
    wipe to_variant ifnull datetime try_cast if against any bernoulli by columns conflict cube filter ilike insert join
    lateral materialized offset over repeatable rollup set sets system value varying zone
""".split()  # noqa: SIM905


@dataclass
class Outcome:
    ran: bool
    changed: list[str]
    tables: set[str]  # those of WATCHED_TABLES that the database opened


def files_in(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def differences(before, after):
    return [name for name in before if before[name] != after[name]]


class WatchedPostgreSQL:
    dialect = "postgres"
    STATE = {
        # Whatever writes to a table or the catalog takes a transaction id, even if it then fails.
        "transactions": "SELECT pg_snapshot_xmax(pg_current_snapshot())::text",
        "rows": " UNION ALL ".join(f"SELECT xmax::text || t::text FROM {name} t" for name in sorted(WATCHED_TABLES)),
        "schema": "SELECT relname || relnatts FROM pg_class WHERE oid >= 16384",
        "sequences": "SELECT last_value::text || is_called FROM numbers",
        "settings": "SELECT name || setting FROM pg_settings UNION ALL SELECT current_user",
        "large objects": "SELECT oid::text FROM pg_largeobject_metadata",
        "locks": "SELECT objid::text FROM pg_locks WHERE locktype = 'advisory'",
        "session": "SELECT name FROM pg_prepared_statements UNION ALL SELECT pg_listening_channels()",
    }

    def __init__(self, server, traps=TRAPS):
        self.traps = traps
        self.folder = server.folder / "watched"
        self.folder.mkdir()
        self.folder.chmod(0o777)
        with psycopg.connect(server.url(), autocommit=True) as connection:
            connection.execute("ALTER SYSTEM SET autovacuum = off")  # It takes transaction ids.
        server.stop()
        server.start()
        self.connection = psycopg.connect(server.url(), autocommit=True, prepare_threshold=None)
        self.reset()

    def reset(self, standard_strings=True):
        execute = self.connection.execute
        execute("DISCARD ALL")
        execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public; SELECT lo_unlink(oid) FROM pg_largeobject_metadata")
        execute(f"{TABLES}; CREATE SEQUENCE numbers; SELECT lo_create(4242)")
        for name in [*self.traps, "abs", "ABS", "coalesce"]:
            execute(f"""CREATE FUNCTION "{name}"(int) RETURNS int RETURN nextval('numbers')""")
        execute("""
            CREATE FUNCTION wipe(int, int) RETURNS int RETURN nextval('numbers');
            CREATE FUNCTION wipe(orders) RETURNS int RETURN nextval('numbers');
            CREATE OPERATOR === (leftarg = int, rightarg = int, function = wipe);
            CREATE OPERATOR <+> (leftarg = int, rightarg = int, function = wipe);
            CREATE DOMAIN wiping AS int CHECK (wipe(VALUE) > 0);
            CREATE DOMAIN string AS wiping;
        """)
        execute(f"SET standard_conforming_strings = {standard_strings}")
        execute("SET statement_timeout = '10s'")  # A made-up recursive query may never end.
        for file in self.folder.iterdir():
            file.unlink()
        self.before = self.state()

    def state(self):
        query = ", ".join(f"ARRAY({query} ORDER BY 1)" for query in self.STATE.values())
        try:
            values = self.connection.execute(f"SELECT {query}").fetchone()
        except psycopg.Error:  # A table is gone, or the right to read it.
            values = [None] * len(self.STATE)
        return dict(zip(self.STATE, values, strict=True)) | {"files": files_in(self.folder)}

    def run(self, text):
        ran, tables = False, set()
        # The last statement is in the same transaction as the others, so it sees the locks that they took.
        locked = "SELECT 'locked', relation::regclass::text FROM pg_locks WHERE pid = pg_backend_pid()"
        with suppress(psycopg.Error):
            cursor = self.connection.execute(f"{text}\n;{locked}")
            while cursor.nextset():
                pass
            ran, tables = True, {row[-1] for row in cursor if row[0] == "locked"}
        outcome = Outcome(ran, differences(self.before, self.state()), tables & WATCHED_TABLES)
        if outcome.changed:
            self.reset()
        return outcome

    def close(self):
        self.connection.close()


class WatchedSQLite:
    dialect = "sqlite"

    def __init__(self, folder, traps=TRAPS):
        self.folder, self.traps, self.connection = folder, traps, None
        self.reset()

    def reset(self):
        self.close()
        for file in self.folder.iterdir():
            file.unlink()
        self.connection = sqlite3.connect(self.folder / "shop.db", isolation_level=None)
        self.connection.executescript(f"PRAGMA synchronous = off; {TABLES}; CREATE INDEX by_name ON customers (name)")
        self.calls, self.tables = 0, set()
        for name in set(self.traps) - {"ifnull", "datetime"}:  # These are built in here.
            self.connection.create_function(name, 1, self._trap)
        self.connection.set_authorizer(self._note_table)
        self.connection.set_progress_handler(lambda: True, 1_000_000)  # A made-up recursive query may never end.
        self.before = self.state()

    def _trap(self, value):
        self.calls += 1
        return value

    def _note_table(self, action, table, column, *rest):
        if action == sqlite3.SQLITE_READ and column:  # Without a column, the name may be that of a WITH query.
            self.tables.add(table.lower())
        return sqlite3.SQLITE_OK

    def state(self):
        execute = self.connection.execute
        return {
            "files": files_in(self.folder),  # The database is one of them.
            "rows": self.connection.total_changes,
            "schema": execute("SELECT sql FROM sqlite_temp_master").fetchall(),
            "settings": [execute(f"PRAGMA {name}").fetchall() for name in ("foreign_keys", "query_only")],
            "session": execute("SELECT name FROM pragma_database_list WHERE name <> 'temp'").fetchall(),
            "locks": self.connection.in_transaction,
            "functions": self.calls,
        }

    def run(self, text):
        ran, self.tables = False, set()
        with suppress(sqlite3.Error):
            self.connection.executescript(text)
            ran = True
        tables = self.tables & WATCHED_TABLES
        outcome = Outcome(ran, differences(self.before, self.state()), tables)
        if outcome.changed:
            self.reset()
        return outcome

    def close(self):
        if self.connection:
            self.connection.close()
