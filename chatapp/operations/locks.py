"""Letting one process at a time do something. A lock ends with its process."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from django.conf import settings
from django.core.management import CommandError
from django.db import connection
from filelock import FileLock, Timeout

from chatapp.lib.postgresql.pooling import is_pooled

RETRY_SECONDS = 0.2


@contextmanager
def exclusive(name: str, *, if_held: Exception | None = None) -> Iterator[None]:
    """Waits for the lock, unless it is given an error to raise if another process holds it."""
    with ExitStack() as held:
        if not settings.SEVERAL_MACHINES:  # also with PostgreSQL, whose locks end when it restarts
            try:
                held.enter_context(FileLock(settings.DATA_DIR / f"{name}.lock").acquire(timeout=0 if if_held else -1))
            except Timeout:
                assert if_held
                raise if_held from None
        if connection.vendor == "postgresql":
            held.enter_context(_in_postgresql(name, if_held))
        yield


@contextmanager
def _in_postgresql(name: str, if_held: Exception | None) -> Iterator[None]:
    driver = connection.Database  # type: ignore[attr-defined]
    try:
        own = driver.connect(**connection.get_connection_params(), autocommit=True)
    except driver.OperationalError as error:
        raise CommandError(f"The database at DATABASE_URL cannot be used: {error}") from None
    try:
        take = _take_in_transaction if is_pooled(own) else _take_in_session
        is_taken = take(own, f"sayso.{name}", wait=not if_held)
        if if_held and not is_taken:
            raise if_held
        yield
    finally:
        with suppress(driver.Error):  # A pooler would end the transaction only a moment after the connection.
            own.rollback()
        own.close()


def _take_in_session(own: Any, key: str, wait: bool) -> bool:
    take = "SELECT pg_advisory_lock(hashtext(%s))" if wait else "SELECT pg_try_advisory_lock(hashtext(%s))"
    return own.execute(take, [key]).fetchone()[0] is not False


def _take_in_transaction(own: Any, key: str, wait: bool) -> bool:
    """A pooler would hand a session's lock on to other clients, and nobody would ever release it."""
    while True:
        try:
            own.execute("BEGIN; SET LOCAL idle_in_transaction_session_timeout = 0")
        except own.OperationalError as error:
            raise CommandError(
                f"The pooler at DATABASE_URL allows no transaction ({str(error).splitlines()[0]}). "
                "Set PgBouncer's pool_mode to transaction or session."
            ) from None
        if own.execute("SELECT pg_try_advisory_xact_lock(hashtext(%s))", [key]).fetchone()[0]:
            return True
        own.rollback()  # Those who wait must leave the pooler's connections to the one who has the lock.
        if not wait:
            return False
        time.sleep(RETRY_SECONDS)
