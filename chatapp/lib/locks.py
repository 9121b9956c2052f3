"""Transactions and their locks, which keep what an action has read true until it commits.

The locks are taken in the order of the functions here, and none is upgraded, so no two transactions wait for each other
in a circle. On PostgreSQL they are advisory locks, which end with the transaction. SQLite has one writer in any case,
but the order is checked there too, so that every test finds a wrong one.

A transaction that is opened elsewhere, such as by Django's admin, counts as `policy`: it runs alone.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.db import connection
from django.db.models import QuerySet
from django.db.transaction import atomic, get_rollback, on_commit

from chatapp.lib import handover, prepared

POLICY, REQUESTER, COUNTER, CHAIN = range(4)

# A process that freezes while it holds a lock loses its connection, and the others go on. Each statement must see what
# was committed while it waited, whatever isolation the server has as its default.
_BEGIN = """
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
SET LOCAL idle_in_transaction_session_timeout = '{pause}';
SET LOCAL lock_timeout = '30s';
SELECT {take}(hashtext('sayso.write'))
"""
_is_opening_shared = ContextVar("is_opening_shared", default=False)
_longest_pause = ContextVar("longest_pause", default="15s")


class LockError(Exception):
    """A fault in the code: a lock is missing, or is asked for out of order."""


class _Lock(NamedTuple):
    rank: int
    key: str


_TOTALS = _Lock(COUNTER, "rule totals")


@dataclass(frozen=True)
class _Note:
    """A lock that the transaction holds, a row that it has collected for the chain, or something that it has done.

    Notes are kept among Django's commit hooks, since those last exactly as long as PostgreSQL's locks: until the
    transaction ends, or is rolled back to an earlier savepoint.
    """

    lock: _Lock | None = None
    row: Any = None
    append: Callable[[list[Any]], None] | None = None
    deed: object = None

    def __call__(self) -> None:
        pass


@contextmanager
def policy() -> Iterator[None]:
    """A transaction that runs alone, to change rules, people, groups, tokens, servers, providers or a kill switch."""
    if _held():
        raise LockError("The policy lock is held shared, and is never upgraded.")
    with atomic():
        yield


@contextmanager
def transaction() -> Iterator[None]:
    """A transaction during which the policy stays as it is. Inside another, it is a savepoint."""
    if connection.in_atomic_block:
        with atomic():
            yield
        return
    _is_opening_shared.set(True)
    try:
        with handover.together(), atomic(), prepared.remembering():
            _is_opening_shared.set(False)
            prepared.forget()
            on_commit(_Note(_Lock(POLICY, "")))
            yield
            if not get_rollback():
                _append_to_chain()
    finally:
        _is_opening_shared.set(False)


@contextmanager
def any_transaction() -> Iterator[None]:
    """The same without a savepoint, for a step that refuses only before it writes."""
    with nullcontext() if connection.in_atomic_block else transaction():
        yield


def requester(user_id: int | None) -> None:
    """Take this before reading a person's calls, chats or files in order to judge or change them."""
    _take(_requester_lock(user_id))


def counters(kind: str, *keys: object) -> None:
    """For what several people's work reads and writes. Kinds go in alphabetical order, each with all its keys."""
    for name in sorted(f"{kind} {key}" for key in keys):
        _take(_Lock(COUNTER, name))


def totals() -> None:
    """For a rule that counts everyone's calls. It is one counter, since a transaction meets its calls in any order."""
    expect_totals()
    counters(_TOTALS.key, "all")


def expect_totals() -> None:
    """Wherever such a rule would need that lock. It waits for nothing, but finds a wrong order without such a rule."""
    held = _held()
    if held and _TOTALS not in held:
        _check_order(_TOTALS, held)
        on_commit(_Note(_TOTALS))


def chain(rows: list[Any], append: Callable[[list[Any]], None]) -> None:
    """Have `append` called with these audit rows, and the transaction's others, when nobody else can append."""
    if not _held():
        with atomic(savepoint=False):
            append(rows)
        return
    if len(_held()) < 2:
        raise LockError("An audit row needs the lock of what it is about.")
    for row in rows:
        on_commit(_Note(row=row, append=append))


def collected() -> list[Any]:
    """The audit rows that this transaction has yet to append."""
    return [note.row for note in _notes() if note.append]


def is_first(*deed: object) -> bool:
    """For what a transaction need do only once, such as enqueuing a job. Outside a shared one, always true."""
    notes = _notes()
    if any(note.deed == deed for note in notes):
        return False
    if notes:
        on_commit(_Note(deed=deed))
    return True


def check_requester(user_id: int | None) -> None:
    if not _runs_alone() and _requester_lock(user_id) not in _held():
        raise LockError(f"This needs the lock of requester {user_id}.")


def delete_unheld(rows: QuerySet[Any]) -> None:
    """For clearing out old rows of anyone's. Those that another transaction holds are left for the next time."""
    with transaction():
        rows.model.objects.filter(pk__in=rows.select_for_update(skip_locked=True).values("pk")).delete()


@contextmanager
def allowing_pauses() -> Iterator[None]:
    """For migrations. Django can work for a long time between two of their statements, and has not stalled."""
    token = _longest_pause.set("0")
    try:
        yield
    finally:
        _longest_pause.reset(token)


def opening_statement() -> str:
    """What each transaction on PostgreSQL begins with."""
    take = "pg_advisory_xact_lock_shared" if _is_opening_shared.get() else "pg_advisory_xact_lock"
    return _BEGIN.format(take=take, pause=_longest_pause.get())


def _requester_lock(user_id: int | None) -> _Lock:
    return _Lock(REQUESTER, f"{user_id or 0:020}")  # The calls of deleted people share one lock.


def _append_to_chain() -> None:
    if notes := [note for note in _notes() if note.append]:
        _take(_Lock(CHAIN, ""))
        assert notes[0].append
        notes[0].append([note.row for note in notes])


def _take(lock: _Lock) -> None:
    held = _held()
    if lock in held or _runs_alone():
        return
    if not held:
        raise LockError(f"{lock} is asked for outside a transaction.")
    _check_order(lock, held)
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(hashtextextended(%s, %s))", [lock.key, lock.rank])
    prepared.forget()
    on_commit(_Note(lock))


def _check_order(lock: _Lock, held: list[_Lock]) -> None:
    if lock < held[-1]:
        raise LockError(f"{lock} is asked for after {held[-1]}.")


def _runs_alone() -> bool:
    return connection.in_atomic_block and not _held()


def _held() -> list[_Lock]:
    """In the order in which they were taken. A transaction that runs alone needs none."""
    return [note.lock for note in _notes() if note.lock]


def _notes() -> list[_Note]:
    hooks = connection.run_on_commit
    if not hooks or not isinstance(hooks[0][1], _Note):
        return []  # A transaction that runs alone has no notes, but can have thousands of other hooks.
    return [hook for _, hook, _ in hooks if isinstance(hook, _Note)]
