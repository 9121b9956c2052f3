"""The database's own index of passages (FTS5 in SQLite, GIN in PostgreSQL), and purging deleted chats' words from it.

Each term begins with its owner's id, so a search reads only the parts of the searcher and of those who share with them.
"""

import sys
import time
from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from django.db import connection
from django.db.models import F, QuerySet
from django.utils import timezone

from chatapp import jobs
from chatapp.chats.history.models import Purge
from chatapp.chats.history.words import Term
from chatapp.lib import locks
from chatapp.lib.threads import in_thread

PAGES_AT_ONCE = 200  # of a purge; others write between two steps
QUICK = timedelta(seconds=2)
REST = 20  # times as long as a purge took, unless it was quick
LOST_AFTER = timedelta(hours=1)
READERS_WAIT_MS = 200  # writers wait as long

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


def note_deletion(**_: Any) -> None:
    """For each deleted chat, also one that goes with its owner."""
    locks.counters("search index", "purge")
    if not Purge.objects.update(deletions=F("deletions") + 1):
        Purge.objects.create(deletions=1)
    jobs.enqueue("purge_index")


def purges_due() -> QuerySet[Purge]:
    return Purge.objects.filter(deletions__gt=0, not_before__lte=timezone.now())


async def purge_index() -> None:
    """Remove deleted chats' words from the index's pages.

    Deleting a passage only hides its terms: FTS5 adds a marker that holds them once more, and GIN never drops a key.
    So the index is written anew, which serves all deletions since the last time.
    """
    if not (purge := await in_thread(_claim_purge)):
        return
    began, is_done = time.monotonic(), False
    try:
        if connection.vendor == "sqlite":
            is_done = await _purge_sqlite()
        else:
            is_done = await in_thread(_purge_postgresql)
    finally:
        await in_thread(_finish_purge, purge, is_done, timedelta(seconds=time.monotonic() - began))


@locks.transaction()
def _claim_purge() -> Purge | None:
    locks.counters("search index", "purge")
    if purge := purges_due().first():
        Purge.objects.update(not_before=timezone.now() + LOST_AFTER)
    return purge


def _finish_purge(purge: Purge, is_done: bool, took: timedelta) -> None:
    """The sweep starts the next purge, if chats were deleted meanwhile or this one could not finish."""
    served = purge.deletions if is_done else 0
    rest = took * REST if took > QUICK else timedelta()
    Purge.objects.update(deletions=F("deletions") - served, not_before=timezone.now() + rest)


async def _purge_sqlite() -> bool:
    """FTS5's `secure-delete` needs SQLite 3.42, and leaves an index that an older SQLite cannot read."""
    pages = -PAGES_AT_ONCE  # a negative number begins a merge of all segments, and a positive one continues it
    while await in_thread(_merge, pages):
        pages = PAGES_AT_ONCE
    return await in_thread(_empty_log)


def _merge(pages: int) -> bool:
    with locks.policy(), connection.cursor() as cursor:
        before = connection.connection.total_changes
        cursor.execute("INSERT INTO history_index (history_index, rank) VALUES ('merge', %s)", [pages])
        return bool(connection.connection.total_changes - before > 1)  # the command itself counts as one


def _empty_log() -> bool:
    """The write-ahead log holds earlier copies of pages. A reader, such as a backup, can keep it from being emptied."""
    with connection.cursor() as cursor:
        [usual] = cursor.execute("PRAGMA busy_timeout").fetchone()
        cursor.execute(f"PRAGMA busy_timeout = {READERS_WAIT_MS}")
        try:
            is_busy, *_ = cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        finally:
            cursor.execute(f"PRAGMA busy_timeout = {usual}")
    return not is_busy


def _purge_postgresql() -> bool:
    with connection.cursor() as cursor:
        for leftover in ("ccnew", "ccold"):  # of a rebuild that was interrupted
            cursor.execute(f"DROP INDEX CONCURRENTLY IF EXISTS history_index_{leftover}")
        cursor.execute("REINDEX INDEX CONCURRENTLY history_index")
    return True
