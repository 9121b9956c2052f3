"""Removing a deleted chat's words from the search index's pages.

Deleting a passage only hides its terms: FTS5 adds a marker that holds them once more, and GIN never drops a key. So
the index is written anew, which serves all deletions since the last time.
"""

import time
from datetime import timedelta
from typing import Any

from django.db import connection
from django.db.models import F, QuerySet
from django.utils import timezone

from chatapp import jobs
from chatapp.chats.history.models import Purge
from chatapp.lib import locks
from chatapp.lib.threads import in_thread

PAGES_AT_ONCE = 200  # others write between two steps
QUICK = timedelta(seconds=2)
REST = 20  # times as long as a purge took, unless it was quick
LOST_AFTER = timedelta(hours=1)
READERS_WAIT_MS = 200  # writers wait as long


def note_deletion(**_: Any) -> None:
    """For each deleted chat, also one that goes with its owner."""
    locks.counters("search index", "purge")
    if not Purge.objects.update(deletions=F("deletions") + 1):
        Purge.objects.create(deletions=1)
    jobs.enqueue("purge_index")


def due() -> QuerySet[Purge]:
    return Purge.objects.filter(deletions__gt=0, not_before__lte=timezone.now())


async def purge_index(_: str = "") -> None:
    if not (purge := await in_thread(_claim)):
        return
    began, is_done = time.monotonic(), False
    try:
        if connection.vendor == "sqlite":
            is_done = await _purge_sqlite()
        else:
            is_done = await in_thread(_purge_postgresql)
    finally:
        await in_thread(_finish, purge, is_done, timedelta(seconds=time.monotonic() - began))


@locks.transaction()
def _claim() -> Purge | None:
    locks.counters("search index", "purge")
    if purge := due().first():
        Purge.objects.update(not_before=timezone.now() + LOST_AFTER)
    return purge


def _finish(purge: Purge, is_done: bool, took: timedelta) -> None:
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
