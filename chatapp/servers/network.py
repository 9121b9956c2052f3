"""The one door to servers: an HTTP client that checks each address as it connects, and bounds what it reads."""

import json
import os
import socket
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field
from functools import cache
from typing import IO, Any

import anyio
import httpcore2
import httpx2
from mcp.client.oauth import Challenge

from chatapp.lib.addresses import is_public

LARGEST_REPLY = 16_000_000
CONNECT_TIMEOUT = 10
MOST_REDIRECTS = 3
_ssl_context = cache(httpx2.create_ssl_context)


@dataclass
class Trace:
    """What happened on the wire. The SDK's errors do not say."""

    status: int = 0  # of the last reply to a request; 0 while one is awaited
    url: str = ""
    html: bool = False
    private: bool = False  # an address was not public
    too_large: bool = False
    on_lost_message: Callable[[], None] = lambda: None
    lost_message: bool = False
    requests: int = 0
    challenge: dict[str, str] | None = None  # the last request was turned away for its credentials
    has_session: bool = False
    tokens: set[str] = field(default_factory=set, repr=False)  # OAuth can replace one at any time
    complaints: str = ""  # the end of a local server's standard error

    def begin(self) -> None:
        """A new piece of work on the same connection."""
        self.status, self.requests, self.challenge, self.lost_message = 0, 0, None, False

    def keep_complaints(self, file: IO[str]) -> None:
        file.seek(max(0, file.seek(0, os.SEEK_END) - 100_000))
        self.complaints = file.read()


class _GuardedBackend(httpcore2.AnyIOBackend):
    def __init__(self, trace: Trace, allow_private: bool) -> None:
        self._trace, self._allow_private = trace, allow_private

    async def connect_tcp(self, host: str, port: int, *args: Any, **kwargs: Any) -> httpcore2.AsyncNetworkStream:
        try:
            found = await anyio.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        except OSError as error:
            raise httpcore2.ConnectError(f"The name {host} was not found: {error}") from None
        *others, last = addresses = list(dict.fromkeys(str(entry[4][0]) for entry in found))
        if not all(map(is_public, addresses)):
            self._trace.private = True
            if not self._allow_private:
                raise httpcore2.ConnectError(f"{host} is a private address")
        # Connect to what was checked, not to the name: a second look-up could answer differently.
        for address in others:
            try:
                return await super().connect_tcp(address, port, *args, **kwargs)
            except (httpcore2.ConnectError, httpcore2.ConnectTimeout):
                continue
        return await super().connect_tcp(last, port, *args, **kwargs)


class _BoundedStream(httpx2.AsyncByteStream):
    def __init__(self, stream: Any, trace: Trace) -> None:
        self._stream, self._trace = stream, trace

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            size += len(chunk)
            if size > LARGEST_REPLY:
                self._trace.too_large = True
                raise httpx2.ReadError("The reply is too large")
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


def _is_request(request: httpx2.Request) -> bool:
    """As opposed to a notification, or our answer to a server's question."""
    is_json = request.method == "POST" and "json" in request.headers.get("content-type", "")
    return is_json and json.loads(request.content).keys() >= {"method", "id"}


class _Transport(httpx2.AsyncHTTPTransport):
    def __init__(self, trace: Trace, allow_private: bool, moved: dict[str, str]) -> None:
        # The base class offers no way to pass a network backend; a pool is all that it sets up.
        backend = _GuardedBackend(trace, allow_private)
        self._pool = httpcore2.AsyncConnectionPool(ssl_context=_ssl_context(), network_backend=backend)
        self._trace = trace
        self._moved = {httpx2.URL(old): httpx2.URL(new) for old, new in moved.items()}

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        trace = self._trace
        # Only the legacy transport opens with a GET. Later GETs and the closing DELETE say nothing about a call.
        await request.aread()
        matters = _is_request(request) or not trace.url
        if matters:
            trace.status, trace.challenge, trace.requests = 0, None, trace.requests + 1
        trace.tokens.add(request.headers.get("authorization", "").rpartition(" ")[2])
        request.url = self._moved.get(request.url, request.url)
        try:
            response = await super().handle_async_request(request)
        except httpx2.TransportError:
            if request.method == "POST":
                trace.lost_message = True
                trace.on_lost_message()
            raise
        if matters:
            trace.status, trace.url = response.status_code, str(request.url)
            trace.html = "text/html" in response.headers.get("content-type", "")
            trace.has_session |= "mcp-session-id" in response.headers
            trace.challenge = challenge.params if (challenge := Challenge.from_response(response, "")) else None
        if request.method == "POST" and response.is_error:
            trace.on_lost_message()
        # We ask for no compression and undo none, since a small compressed reply could pass the bound.
        response.headers.pop("content-encoding", None)
        response.stream = _BoundedStream(response.stream, trace)
        return response


async def _stay(response: httpx2.Response) -> None:
    response.headers.pop("location", None)


def http_client(
    headers: dict[str, str], trace: Trace, *, allow_private: bool, redirects: bool, moved: dict[str, str] | None = None
) -> httpx2.AsyncClient:
    """`moved` gives the address to use in place of one that is known to redirect."""
    return httpx2.AsyncClient(
        transport=_Transport(trace, allow_private, moved or {}),
        headers={**headers, "Accept-Encoding": "identity"},
        timeout=httpx2.Timeout(None, connect=CONNECT_TIMEOUT),  # the caller bounds the whole operation
        # httpx counts a request that OAuth sends again as a redirect, so the limit cannot be zero.
        max_redirects=MOST_REDIRECTS,
        event_hooks={"response": [] if redirects else [_stay]},
        trust_env=False,
    )
