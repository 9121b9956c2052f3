"""Reading a provider's socket once per frame, not once per token. Waking for a token costs more than the token."""

import asyncio
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import httpx
from anyio.streams.tls import TLSStream

SHORTEST_FRAME, LONGEST_FRAME = 0.05, 0.3
SECONDS_PER_ROOT = 0.0225  # so a frame lasts 0.1 seconds with 20 streams, and 0.3 with 180
BACKLOG = 16_384  # after a read of this many bytes, more are probably waiting

_paced: set[object] = set()
_ticks: dict[asyncio.AbstractEventLoop, asyncio.Event] = {}


@contextmanager
def paced(response: httpx.Response, show: Callable[[], bool]) -> Iterator[None]:
    """Call `show` when all that has arrived is read. If it had something to show, read on with the next frame."""
    # Below TLS, which hands out one record at a time however many have arrived.
    socket = response.extensions["network_stream"]._stream
    while isinstance(socket, TLSStream):
        socket = socket.transport_stream
    receive, last = type(socket).receive, 0

    async def receive_in_time(max_bytes: int = 65536) -> bytes:
        nonlocal last
        # Once the response is closed, the connection may serve another request.
        if not response.is_closed and show() and last < BACKLOG:
            await _next_frame().wait()
        data: bytes = await receive(socket, max_bytes)
        last = len(data)
        return data

    socket.receive = receive_in_time
    _paced.add(response)
    try:
        yield
    finally:
        _paced.discard(response)
        if socket.receive is receive_in_time:
            del socket.receive


def _next_frame() -> asyncio.Event:
    """All streams share it, so that the process wakes once for them."""
    loop = asyncio.get_running_loop()
    if loop not in _ticks:
        _ticks[loop] = asyncio.Event()
        seconds = min(max(SECONDS_PER_ROOT * math.sqrt(len(_paced)), SHORTEST_FRAME), LONGEST_FRAME)
        loop.call_later(seconds, lambda: _ticks.pop(loop).set())
    return _ticks[loop]
