"""Handing work from a thread to the event loop. Waking the loop costs more than most of that work."""

import asyncio
import contextvars
import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import groupby
from operator import itemgetter

Work = Callable[[], None]

logger = logging.getLogger(__name__)


class _Held(threading.local):
    work: list[tuple[asyncio.AbstractEventLoop, Work]] | None = None


_held = _Held()


def call_on(loop: asyncio.AbstractEventLoop, work: Work) -> None:
    if _held.work is None:
        _wake(loop, [work])
    else:
        _held.work.append((loop, work))


@contextmanager
def together() -> Iterator[None]:
    """What this thread hands over in the block goes at its end, in order."""
    if _held.work is not None:
        yield
        return
    held = _held.work = []
    try:
        yield
    finally:
        _held.work = None
        for loop, pairs in groupby(held, itemgetter(0)):
            _wake(loop, [work for _, work in pairs])


def _wake(loop: asyncio.AbstractEventLoop, batch: list[Work]) -> None:
    def start() -> None:
        for work in batch:
            try:
                work()
            except Exception:  # It must not cost the others their turn.
                logger.exception("Work that was handed to the event loop failed.")

    with suppress(RuntimeError):  # The loop has closed.
        # A fresh context: a task that inherits a request's would die with that request's thread.
        loop.call_soon_threadsafe(start, context=contextvars.Context())
