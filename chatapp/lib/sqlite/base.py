"""SQLite, with this process's writers in a queue. Left to itself it makes them poll, and under load some starve."""

import threading
from collections.abc import Callable
from typing import Any

from django.db import OperationalError
from django.db.backends.sqlite3 import base

_turn = threading.Lock()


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

    def close(self) -> None:
        try:
            super().close()
        finally:
            self._give_way()
