"""SQLite, with this process's writers in a queue. Left to itself it makes them poll, and under load some starve."""

import threading
from collections import defaultdict, deque
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from django.db import OperationalError
from django.db.backends.sqlite3 import base

MOST_SPARE = 8
STATEMENTS_KEPT, LONGEST_KEPT = 512, 10_000


class FairLock:
    """First come, first served. A `threading.Lock` lets newcomers pass, and under load a waiter can starve."""

    def __init__(self) -> None:
        self._guard = threading.Lock()
        self._line: deque[threading.Event] = deque()  # the first holds the lock

    def acquire(self, timeout: float) -> bool:
        ticket = threading.Event()
        with self._guard:
            self._line.append(ticket)
            if len(self._line) == 1:
                return True
        ticket.wait(timeout)
        with self._guard:
            if not ticket.is_set():
                self._line.remove(ticket)
            return ticket.is_set()

    def release(self) -> None:
        with self._guard:
            self._line.popleft()
            if self._line:
                self._line[0].set()


class _Cursor(base.SQLiteCursorWrapper):
    def convert_query(self, query: str, *, param_names: Any = None) -> str:
        if param_names or len(query) > LONGEST_KEPT:
            return str(super().convert_query(query, param_names=param_names))
        return _with_question_marks(query)


@lru_cache(maxsize=STATEMENTS_KEPT)
def _with_question_marks(query: str) -> str:
    """Finding the placeholders in a long statement takes as long as running it."""
    return base.FORMAT_QMARK_REGEX.sub("?", query).replace("%%", "%")


_turn = FairLock()
_spare: defaultdict[str, list[Any]] = defaultdict(list)


class DatabaseWrapper(base.DatabaseWrapper):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._has_turn = False
        self.execute_wrappers.append(self._in_turn)

    def _in_turn(self, execute: Callable[..., Any], sql: str, *args: Any) -> Any:
        if self._has_turn or not sql.startswith(("BEGIN", "INSERT", "UPDATE", "DELETE")):
            return execute(sql, *args)
        self._has_turn = _turn.acquire(timeout=self.settings_dict["OPTIONS"]["timeout"])
        if not self._has_turn:
            raise OperationalError("database is locked")
        try:
            return execute(sql, *args)
        finally:
            if not self.connection.in_transaction:
                self._give_way()

    def _give_way(self) -> None:
        if self._has_turn:
            self._has_turn = False
            _turn.release()

    def set_autocommit(self, autocommit: bool, *args: Any, **kwargs: Any) -> None:
        """`atomic` ends with this, or with `close`."""
        if autocommit:
            self._give_way()
        super().set_autocommit(autocommit, *args, **kwargs)

    def create_cursor(self, name: str | None = None) -> Any:
        return self.connection.cursor(factory=_Cursor)

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        try:
            return _spare[str(self.settings_dict["NAME"])].pop()
        except IndexError:
            connection = super().get_new_connection({**conn_params, "cached_statements": STATEMENTS_KEPT})
        # Without this, most builds of SQLite leave what was deleted in the file's free space.
        connection.execute("PRAGMA secure_delete = ON")
        return connection

    def close_if_unusable_or_obsolete(self) -> None:
        """Keep it for the next request or job. Opening one and reading the schema costs more than most queries."""
        spare = _spare[str(self.settings_dict["NAME"])]
        if self.connection and not self.in_atomic_block and not self.errors_occurred and len(spare) < MOST_SPARE:
            spare.append(self.connection)
            self.connection = None
        super().close_if_unusable_or_obsolete()

    def close(self) -> None:
        try:
            super().close()
        finally:
            self._give_way()
