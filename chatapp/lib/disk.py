"""Getting things onto the disk, and recognising a full one, whichever library reports it."""

import asyncio
import errno
import logging
import os
import secrets
import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import ParamSpec, TypeVar

from chatapp.lib.outages import is_outage
from chatapp.lib.threads import in_thread

P = ParamSpec("P")
R = TypeVar("R")

# A header that the server adds to a request whose body it had no room for. No client can know its name.
BODY_LOST = f"sayso-{secrets.token_hex(8)}".encode()
BODY_IN_SCOPE = "sayso.body"  # Under this key the server hands Django the whole body, as an open file.
PAUSES = (1, 2, 4, 8, *[15] * 240)  # about an hour in all
OUTAGE_PAUSE = 1
_OF_SYSTEM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# SQLite reports a quota, and no room for its shared memory, as failed writes.
_OF_SQLITE = (
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR_WRITE,
    sqlite3.SQLITE_IOERR_SHMSIZE,
    sqlite3.SQLITE_IOERR_SHMOPEN,
)
_OF_POSTGRESQL = "53100"

logger = logging.getLogger("chatapp.disk")


def sync(path: Path) -> None:
    """A file's content, or a folder's names."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def is_full(error: BaseException | None) -> bool:
    """Whether this error, or one that led to it, is for want of space."""
    while error:
        if (
            (isinstance(error, OSError) and error.errno in _OF_SYSTEM)
            or getattr(error, "sqlite_errorcode", None) in _OF_SQLITE
            or getattr(error, "sqlstate", None) == _OF_POSTGRESQL
        ):
            return True
        error = error.__cause__ or error.__context__
    return False


async def when_there_is_room(transaction: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
    """`in_thread`, for storing what cannot be had again, such as a call's result.

    It waits for a full disk, and for a database that is away. That has no limit, since nothing new starts meanwhile.
    A connection can break just after its commit, so the transaction must bear being run twice.
    """
    pauses, has_said = iter(PAUSES), False
    while True:
        try:
            return await in_thread(transaction, *args, **kwargs)
        except Exception as error:
            if is_full(error) and (seconds := next(pauses, None)) is not None:
                message = "The disk is full. An answer is kept in memory until there is room."
            elif is_outage(error):
                message, seconds = "The database is away. An answer is kept in memory until it is back.", OUTAGE_PAUSE
            else:
                raise
        if not has_said:
            logger.error(message)
        has_said = True
        await asyncio.sleep(seconds)
