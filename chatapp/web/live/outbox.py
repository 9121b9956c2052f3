"""What a page has yet to be sent. A browser that stops reading holds its page up, and takes no more memory."""

import asyncio
from collections.abc import Awaitable, Callable

MOST_WAITING = 200_000  # characters


class Outbox:
    def __init__(self) -> None:
        self._waiting: asyncio.Queue[str] = asyncio.Queue()
        self._size = 0

    @property
    def is_full(self) -> bool:
        return self._size > MOST_WAITING

    def put(self, message: str) -> None:
        self._size += len(message)
        self._waiting.put_nowait(message)

    async def emptied(self) -> None:
        await self._waiting.join()

    async def deliver(self, send: Callable[[str], Awaitable[None]]) -> None:
        while True:
            message = await self._waiting.get()
            self._size -= len(message)  # or one large frame on its way would have all that follow it dropped
            await send(message)
            self._waiting.task_done()
