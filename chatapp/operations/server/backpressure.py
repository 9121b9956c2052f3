"""Holding a sender back while its client does not read. Daphne would keep all that is sent in memory."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

PATIENCE_SECONDS = 60


class _Valve(asyncio.Event):
    """A Twisted producer. It is paused while the connection's buffer is full."""

    pauseProducing = asyncio.Event.clear
    resumeProducing = stopProducing = asyncio.Event.set


@asynccontextmanager
async def until_taken(consumer: Any, transport: Any) -> AsyncIterator[None]:
    """Around a write: wait while the buffer is full, and hang up on a client that leaves it so."""
    (valve := _Valve()).set()
    consumer.registerProducer(valve, True)
    try:
        yield
        if not valve.is_set():
            await asyncio.wait_for(valve.wait(), PATIENCE_SECONDS)
    except TimeoutError:
        transport.abortConnection()
    finally:
        if transport.connected:
            consumer.unregisterProducer()
