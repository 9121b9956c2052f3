"""Copying every table between PostgreSQL and an SQLite file that has had the same migrations.

It goes by tables and not by models, so none can be forgotten, and secrets are copied without being decrypted.
Sequences keep their place: the audit log names deleted people by id, and nobody else may get that id.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

from django.db import connection

MIGRATIONS = "django_migrations"
_MICROSECOND = timedelta(microseconds=1)


@contextmanager
def postgresql() -> Iterator[Any]:
    """One transaction on a connection of its own, which neither takes the writers' lock nor times out."""
    with connection.Database.connect(**connection.get_connection_params()) as own:  # type: ignore[attr-defined]
        own.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SET LOCAL TIME ZONE 'UTC'")
        yield own


def to_sqlite(source: Any, target: sqlite3.Connection) -> None:
    for table, columns in _shared(source, target).items():
        target.execute(f'DELETE FROM "{table}"')
        with source.cursor("backup") as rows:
            rows.execute(f'SELECT {_listed(columns)} FROM "{table}"')
            target.executemany(
                f'INSERT INTO "{table}" ({_listed(columns)}) VALUES ({", ".join("?" * len(columns))})',
                ([_for_sqlite(value) for value in row] for row in rows),
            )
        if sequence := _sequence(source, table, columns):
            last = source.execute(f"SELECT last_value - (NOT is_called)::int FROM {sequence}").fetchone()[0]
            target.execute("DELETE FROM sqlite_sequence WHERE name = ?", [table])
            target.execute("INSERT INTO sqlite_sequence VALUES (?, ?)", [table, last])
    target.commit()


def to_postgresql(source: sqlite3.Connection, target: Any) -> None:
    shared, last_ids = _shared(target, source), dict(source.execute("SELECT name, seq FROM sqlite_sequence"))
    target.execute(f"TRUNCATE {_listed(shared)}")  # `migrate` makes content types and permissions
    for table, columns in shared.items():
        with target.cursor().copy(f'COPY "{table}" ({_listed(columns)}) FROM STDIN') as copy:
            for row in source.execute(f'SELECT {_listed(columns)} FROM "{table}"'):
                copy.write_row(list(map(_for_postgresql, row, columns.values())))
        if (sequence := _sequence(target, table, columns)) and last_ids.get(table):
            target.execute("SELECT setval(%s, %s)", [sequence, last_ids[table]])
    target.execute("SET CONSTRAINTS ALL IMMEDIATE")
    target.execute(f"ANALYZE {_listed(shared)}")  # until autovacuum came round, queries would be planned blind


def _shared(server: Any, file: sqlite3.Connection) -> dict[str, dict[str, str]]:
    """The type of each column of each table. Procrastinate's jobs and SQLite's search index are on one side only."""
    in_file = {name for (name,) in file.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
    found: dict[str, dict[str, str]] = {}
    for table, column, kind in server.execute(
        "SELECT table_name, column_name, data_type FROM information_schema.columns "
        "WHERE table_schema = current_schema() ORDER BY table_name, ordinal_position"
    ):
        if table in in_file and table != MIGRATIONS:
            found.setdefault(table, {})[column] = kind
    return found


def _sequence(server: Any, table: str, columns: dict[str, str]) -> str | None:
    if "id" not in columns:
        return None
    name: str | None = server.execute("SELECT pg_get_serial_sequence(%s, 'id')", [f'"{table}"']).fetchone()[0]
    return name


def _listed(names: dict[str, Any]) -> str:
    return ", ".join(f'"{name}"' for name in names)


def _for_sqlite(value: object) -> object:
    """As Django stores it there."""
    match value:
        case UUID():
            return value.hex
        case datetime():
            return str(value.astimezone(UTC).replace(tzinfo=None))
        case timedelta():
            return value // _MICROSECOND
        case Decimal():
            return str(value)
    return value


def _for_postgresql(value: Any, kind: str) -> object:
    """PostgreSQL reads all else as SQLite has it."""
    return value * _MICROSECOND if kind == "interval" and value is not None else value
