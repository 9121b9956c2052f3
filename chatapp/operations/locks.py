"""Letting one process at a time do something. A lock ends with its process."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from django.conf import settings
from django.core.management import CommandError
from django.db import connection
from filelock import FileLock, Timeout


class Held(Exception):
    pass


@contextmanager
def exclusive(name: str, *, wait: bool) -> Iterator[None]:
    """Raises Held, unless it is to wait."""
    with ExitStack() as held:
        if not settings.SEVERAL_MACHINES:  # also with PostgreSQL, whose locks end when it restarts
            held.enter_context(_in_a_file(name, wait))
        if connection.vendor == "postgresql":
            held.enter_context(_in_postgresql(name, wait))
        yield


@contextmanager
def _in_a_file(name: str, wait: bool) -> Iterator[None]:
    try:
        lock = FileLock(settings.DATA_DIR / f"{name}.lock").acquire(timeout=-1 if wait else 0)
    except Timeout:
        raise Held from None
    with lock:
        yield


@contextmanager
def _in_postgresql(name: str, wait: bool) -> Iterator[None]:
    driver = connection.Database  # type: ignore[attr-defined]
    try:
        own = driver.connect(**connection.get_connection_params(), autocommit=True)
    except driver.OperationalError as error:
        raise CommandError(f"The database at DATABASE_URL cannot be used: {error}") from None
    try:
        take = "SELECT pg_advisory_lock(hashtext(%s))" if wait else "SELECT pg_try_advisory_lock(hashtext(%s))"
        if own.execute(take, [f"sayso.{name}"]).fetchone()[0] is False:
            raise Held
        yield
    finally:
        own.close()
