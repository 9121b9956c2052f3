"""Which calls can hold a piece of text. In SQLite, triggers keep an index of every three characters in a row."""

from typing import Any
from uuid import UUID

from django.db import connection

from chatapp.lib import locks

MOST_SOUGHT = 16
# By table: a row's call, and the columns that `activity` searches.
_SOURCES = {
    "conversations_call": (
        "id",
        (
            *("tool", "tool_title", "server_label", "requester_name", "agent_name"),
            *("arguments_json", "note", "reason", "basis"),
        ),
    ),
    "approvals_decision": ("call_id", ("username", "reason")),
}
_PARTS = {"basis": "ifnull(json_extract({}, '$.rules[0].name'), '')"}
_TABLES = {
    "activity_text": "TABLE activity_text (id INTEGER PRIMARY KEY, source TEXT UNIQUE, call TEXT, text TEXT)",
    "activity_index": """VIRTUAL TABLE activity_index USING fts5(
        text, content=activity_text, content_rowid=id, tokenize=trigram, detail=none, columnsize=0)""",
}


def _text(table: str, row: str) -> str:
    return " || ' ' || ".join(_PARTS.get(column, "{}").format(f"{row}.{column}") for column in _SOURCES[table][1])


def _copy(table: str, row: str, origin: str = "") -> str:
    text, call = _text(table, row), _SOURCES[table][0]
    values = f"SELECT {row}.id, {row}.{call}, {text} {origin} WHERE {text} != ''"
    return f"INSERT INTO activity_text (source, call, text) {values};"


def _triggers() -> dict[str, str]:
    found = {
        "activity_text_add": """AFTER INSERT ON activity_text BEGIN
            INSERT INTO activity_index (rowid, text) VALUES (new.id, new.text); END""",
        "activity_text_remove": """AFTER DELETE ON activity_text BEGIN
            INSERT INTO activity_index (activity_index, rowid, text) VALUES ('delete', old.id, old.text); END""",
    }
    for table, (_, columns) in _SOURCES.items():
        add, remove = _copy(table, "new"), "DELETE FROM activity_text WHERE source = CAST(old.id AS TEXT);"
        change = f"UPDATE OF {', '.join(columns)} ON {table} WHEN {_text(table, 'old')} != {_text(table, 'new')}"
        found[f"{table}_text_add"] = f"AFTER INSERT ON {table} BEGIN {add} END"
        found[f"{table}_text_change"] = f"AFTER {change} BEGIN {remove} {add} END"
        found[f"{table}_text_remove"] = f"AFTER DELETE ON {table} BEGIN {remove} END"
    return found


def install(**_: Any) -> None:
    """After each `migrate`, which drops the triggers of a table that it changes. Then the index is made anew."""
    if connection.vendor != "sqlite":
        return
    with locks.policy(), connection.cursor() as cursor:
        there = dict(cursor.execute("SELECT name, sql FROM sqlite_master").fetchall())
        # An earlier release's triggers have the same names, and copy less.
        is_current = all(there.get(name) == f"CREATE TRIGGER {name} {sql}" for name, sql in _triggers().items())
        if (is_current and there.keys() >= set(_TABLES)) or not there.keys() >= set(_SOURCES):
            return
        uninstall()
        for definition in _TABLES.values():
            cursor.execute(f"CREATE {definition}")
        for table in _SOURCES:
            cursor.execute(_copy(table, "source", f"FROM {table} AS source"))
        cursor.execute("INSERT INTO activity_index (activity_index) VALUES ('rebuild')")
        for name, definition in _triggers().items():
            cursor.execute(f"CREATE TRIGGER {name} {definition}")


def uninstall() -> None:
    with connection.cursor() as cursor:
        for name in _triggers():
            cursor.execute(f"DROP TRIGGER IF EXISTS {name}")
        for name in _TABLES:
            cursor.execute(f"DROP TABLE IF EXISTS {name}")


def _query(text: str) -> str:
    runs = dict.fromkeys(word[at : at + 3] for word in text.split() for at in range(len(word) - 2))
    return " ".join('"' + run.replace('"', '""') + '"' for run in list(runs)[-MOST_SOUGHT:])


def candidates(texts: list[str], most: int) -> list[UUID] | None:
    """All calls that hold one of the texts, and a few others. None if they are too many, or the index cannot tell."""
    queries = [_query(text) for text in texts]
    if connection.vendor != "sqlite" or not all(queries):
        return None
    query = " OR ".join(f"({each})" for each in queries)
    matches = "SELECT rowid FROM activity_index WHERE activity_index MATCH %s LIMIT %s"
    with connection.cursor() as cursor:
        rows = cursor.execute(f"SELECT call FROM activity_text WHERE id IN ({matches})", [query, most + 1]).fetchall()
    return [UUID(pk) for [pk] in rows] if len(rows) <= most else None
