"""One open chat page, in whichever product. It notes when each token first shows."""

import asyncio
import time
from contextlib import suppress
from typing import Any, Self

from websockets import ConnectionClosed
from websockets.asyncio.client import connect

from bench.speed import tokens

PATIENCE = 120


class Page:
    def __init__(self) -> None:
        self.lags: dict[bytes, float] = {}  # by token
        self.streamed: set[bytes] = set()  # the tokens that came as a stream, and not only in a finished answer
        self.asked_at = self.first_at = 0.0
        self.bytes_read = 0
        self.ready, self.finished = asyncio.Event(), asyncio.Event()

    async def connect(self, url: str, **options: Any) -> Self:
        """Like a browser, it offers compression and sends no pings."""
        self.socket = await connect(
            url, proxy=None, ping_interval=None, max_size=None, open_timeout=PATIENCE, close_timeout=1, **options
        )
        self._reading = asyncio.create_task(self._read())
        await self.greet()
        await asyncio.wait_for(self.ready.wait(), PATIENCE)
        return self

    async def ask(self, prompt: str) -> None:
        """Returns when the page shows that the answer is over, or its socket has closed."""
        self.asked_at = time.monotonic()
        self.finished.clear()
        await self.send(prompt)
        await self.finished.wait()

    async def close(self) -> None:
        await self.socket.close()
        await self._reading

    def note(self, message: bytes, *, is_stream: bool = True) -> None:
        now, stamps = time.monotonic(), tokens.PATTERN.findall(message)
        self.streamed.update(stamps if is_stream else ())
        self.bytes_read += len(message)
        for stamp in stamps:
            if stamp not in self.lags:
                self.lags[stamp] = tokens.age(stamp, now)
                self.first_at = self.first_at or now

    async def _read(self) -> None:
        with suppress(ConnectionClosed):
            while True:
                await self.hear(await self.socket.recv(decode=False))
        self.finished.set()

    async def greet(self) -> None:
        """For a protocol in which the page speaks first."""

    async def send(self, prompt: str) -> None:
        raise NotImplementedError

    async def hear(self, message: bytes) -> None:
        raise NotImplementedError
