"""The database's own index of passages: FTS5 in SQLite, and a GIN index in PostgreSQL.

Each term begins with its owner's id, so a search reads only the parts of the searcher and of those who share with them.
"""

import sys
from collections.abc import Iterable
from typing import Any

from django.db import connection

from chatapp.chats.history.words import Term
from chatapp.lib import locks

_VECTOR = "array_to_tsvector(string_to_array(terms, ' '))"
_ADD = "INSERT INTO history_index (rowid, terms) VALUES (new.id, new.terms);"
_REMOVE = "INSERT INTO history_index (history_index, rowid, terms) VALUES ('delete', old.id, old.terms);"

_INSTALL = {
    "sqlite": [
        "DROP TRIGGER IF EXISTS history_index_add",
        "DROP TRIGGER IF EXISTS history_index_remove",
        "DROP TABLE IF EXISTS history_index",
        """CREATE VIRTUAL TABLE history_index USING fts5(
            terms, content=history_passage, content_rowid=id, tokenize=ascii, detail=none, columnsize=0)""",
        f"CREATE TRIGGER history_index_add AFTER INSERT ON history_passage BEGIN {_ADD} END",
        f"CREATE TRIGGER history_index_remove AFTER DELETE ON history_passage BEGIN {_REMOVE} END",
        "INSERT INTO history_index (history_index) VALUES ('rebuild')",
    ],
    "postgresql": [
        "DROP INDEX IF EXISTS history_index",
        # With fastupdate, each search would also read everyone's latest changes.
        f"CREATE INDEX history_index ON history_passage USING gin ({_VECTOR}) WITH (fastupdate = off)",
        # The planner takes the table for small, since its long values lie elsewhere, and would read all of it.
        f"""CREATE OR REPLACE FUNCTION history_matches(query tsquery) RETURNS SETOF bigint
            LANGUAGE sql STABLE SET enable_seqscan = off
            AS $$ SELECT id FROM history_passage WHERE {_VECTOR} @@ query $$""",
    ],
}
# A migration that changes a table in SQLite makes it anew, without its triggers.
_IS_WHOLE = {
    "sqlite": """SELECT count(*) = 3 FROM sqlite_master
        WHERE name IN ('history_index', 'history_index_add', 'history_index_remove')""",
    "postgresql": "SELECT to_regclass('history_index') IS NOT NULL AND to_regproc('history_matches') IS NOT NULL",
}


def install(**_: Any) -> None:
    """After each `migrate`. If any part is missing, the index is made from the passages that are there."""
    if "history_passage" not in connection.introspection.table_names():
        return
    with connection.cursor() as cursor:
        cursor.execute(_IS_WHOLE[connection.vendor])
        is_whole = cursor.fetchone()[0]
    if not is_whole:
        reinstall()


@locks.policy()
def reinstall() -> None:
    with connection.cursor() as cursor:
        for statement in _INSTALL[connection.vendor]:
            cursor.execute(statement)


def _owned(owner_id: int, term: str) -> str:
    return f"{owner_id}x{term}" if term not in "$%" else f"{owner_id}y{ord(term)}"  # FTS5 would split at these two


def stored(owner_id: int, terms: Iterable[str]) -> str:
    return " ".join(_owned(owner_id, term) for term in terms)


def matches(owner_id: int, terms: list[Term], most: int) -> list[int]:
    """The ids of this person's newest passages that have every term."""
    both = " AND " if connection.vendor == "sqlite" else " & "
    return _newest(both.join(_quoted(owner_id, term) for term in terms), most)


def holding(owner_ids: Iterable[int], term: Term) -> list[int]:
    """The ids of all of these people's passages that have this term."""
    either = " OR " if connection.vendor == "sqlite" else " | "
    return _newest(either.join(_quoted(owner_id, term) for owner_id in owner_ids), sys.maxsize)


def _quoted(owner_id: int, term: Term) -> str:
    """No term holds a quote: see `words`."""
    if connection.vendor == "sqlite":
        return f'"{_owned(owner_id, term.text)}"' + "*" * term.is_prefix
    return f"'{_owned(owner_id, term.text)}'" + ":*" * term.is_prefix


def _newest(query: str, most: int) -> list[int]:
    if connection.vendor == "sqlite":
        sql = "SELECT rowid FROM history_index WHERE history_index MATCH %s ORDER BY rowid DESC LIMIT %s"
    else:
        sql = "SELECT id FROM history_matches(%s::tsquery) AS id ORDER BY id DESC LIMIT %s"
    with connection.cursor() as cursor:
        cursor.execute(sql, [query, most])
        return [row[0] for row in cursor.fetchall()]
