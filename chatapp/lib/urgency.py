"""Sending comes before redrawing. The threads of a process share one interpreter, so each slows the others down."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

MOST_SECONDS = 0.08

_under_way: set[asyncio.Future[None]] = set()


@contextmanager
def urgent() -> Iterator[None]:
    """Around work that a person waits for, on the event loop. It counts for `MOST_SECONDS` at most."""
    loop = asyncio.get_running_loop()
    done: asyncio.Future[None] = loop.create_future()

    def end() -> None:
        if done in _under_way:
            _under_way.remove(done)
            done.set_result(None)

    _under_way.add(done)
    timer = loop.call_later(MOST_SECONDS, end)
    try:
        yield
    finally:
        timer.cancel()
        end()


async def give_way() -> None:
    """Wait for the urgent work that is under way, or that the same change has just started. Not for any later."""
    await asyncio.sleep(0)
    if _under_way:
        await asyncio.wait(_under_way)
