"""A transport under httpx for a long reply in many small pieces, such as a model's answer.

httpx's own wakes for each piece and parses it in Python, which is most of what streaming costs. This one is aiohttp's.
It leaves the socket alone while its reader pauses, and then gives all that has come as one piece.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any

import aiohttp
import anyio
import httpx2
from yarl import URL

from chatapp.lib.tls import trusted

Pause = Callable[[], Awaitable[None]]

EXTENSION = "sayso.pause"  # A request's `Pause`, which is awaited between two reads.
KEEP_SECONDS = 4  # Many servers close an idle connection after five, perhaps just as a request goes out on it.
LONGEST_HEADER = 100_000
LARGE_PIECE = 30_000  # After one of these more is probably waiting, so there is no pause.


class PacedTransport(httpx2.AsyncBaseTransport):
    """It follows no redirect, keeps no cookie, unpacks nothing and repeats no POST."""

    def __init__(self) -> None:
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=trusted(), keepalive_timeout=KEEP_SECONDS, use_dns_cache=False),
            cookie_jar=aiohttp.DummyCookieJar(),
            auto_decompress=False,
            max_line_size=LONGEST_HEADER,
            max_field_size=LONGEST_HEADER,
        )

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        limits = request.extensions["timeout"]
        timeout = aiohttp.ClientTimeout(connect=limits["connect"], sock_read=limits["read"])
        # aiohttp sets no limit on sending to a server that does not read.
        with _as_httpx_errors(), anyio.fail_after(limits["connect"] + limits["write"] + limits["read"]):
            reply = await self._session.request(
                request.method,
                URL(str(request.url), encoded=True),
                headers=request.headers.multi_items(),
                data=await request.aread(),
                allow_redirects=False,
                timeout=timeout,
            )
        return httpx2.Response(
            reply.status, headers=reply.raw_headers, stream=_Body(reply, request.extensions[EXTENSION])
        )

    async def aclose(self) -> None:
        await self._session.close()


class _Body(httpx2.AsyncByteStream):
    """The socket is read only while this waits for it, since aiohttp drops what is unread when a connection breaks."""

    def __init__(self, reply: aiohttp.ClientResponse, pause: Pause) -> None:
        self._reply, self._pause = reply, pause
        if hasattr(self._socket, "set_read_buffer_limits"):  # TLS would go on reading into a buffer of its own.
            self._socket.set_read_buffer_limits(1, 0)
        protocol = reply.connection.protocol if reply.connection else None
        self._closed = None if protocol is None else protocol.closed
        if self._closed:
            self._closed.remove_done_callback(_take_note)  # A connection outlasts its replies.
            self._closed.add_done_callback(_take_note)
            self._closed.add_done_callback(self._break_off)
        self._hold()

    async def __aiter__(self) -> AsyncIterator[bytes]:
        with _as_httpx_errors():
            while piece := await self._read():
                yield piece
                if len(piece) < LARGE_PIECE and self._socket:
                    await self._pause()

    async def aclose(self) -> None:
        if self._closed:
            self._closed.remove_done_callback(self._break_off)
        self._reply.close()  # One that was read to its end has given its connection back already.

    @property
    def _socket(self) -> Any:
        socket = self._reply.connection and self._reply.connection.transport
        return socket if socket and not socket.is_closing() else None

    def _break_off(self, _: object) -> None:
        """Over bytes that are not HTTP, aiohttp closes the connection and leaves its reader waiting."""
        if not self._reply.content.is_eof() and not self._reply.content.exception():
            self._reply.content.set_exception(aiohttp.ClientPayloadError("The reply is not valid HTTP."))

    def _hold(self) -> None:
        if socket := self._socket:
            socket.pause_reading()

    async def _read(self) -> bytes:
        if socket := self._socket:
            socket.resume_reading()
        try:
            piece = await self._reply.content.readany()
        except RuntimeError as error:  # The connection closed a moment ago.
            raise httpx2.ReadError(str(error)) from None
        self._hold()
        return piece


def _take_note(closed: asyncio.Future[None]) -> None:
    """Or asyncio would log a reset as an error that nobody saw."""
    if not closed.cancelled():
        closed.exception()


@contextmanager
def _as_httpx_errors() -> Iterator[None]:
    """The first two say that nothing was sent."""
    try:
        yield
    except aiohttp.ConnectionTimeoutError as error:
        raise httpx2.ConnectTimeout(str(error)) from None
    except (aiohttp.ClientConnectorError, aiohttp.InvalidURL) as error:
        raise httpx2.ConnectError(str(error)) from None
    except TimeoutError as error:
        raise httpx2.ReadTimeout(str(error)) from None
    except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError) as error:
        # Some of these would quote the request, with its key.
        raise httpx2.ReadError(getattr(error, "message", "") or str(error)) from None
