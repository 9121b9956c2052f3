"""The one door to servers: an HTTP client that checks each address as it connects, and bounds what it reads.

Reach it through `sdk.network`, so that its libraries are loaded only with the SDK.
"""

import json
import socket
from collections.abc import AsyncIterator
from functools import cache
from typing import Any

import anyio
import httpcore2
import httpx2
from mcp.client.oauth import Challenge

from chatapp.lib.addresses import is_public
from chatapp.lib.retry_after import retry_after
from chatapp.servers.wire import LARGEST_REPLY, Wire

CONNECT_TIMEOUT = 10
MOST_REDIRECTS = 3
CANNOT_CONNECT = (httpx2.ConnectError, httpx2.ConnectTimeout)
BROKEN = httpx2.TransportError
ssl_context = cache(httpx2.create_ssl_context)


class _GuardedBackend(httpcore2.AnyIOBackend):
    def __init__(self, wire: Wire, allow_private: bool) -> None:
        self._wire, self._allow_private = wire, allow_private

    async def connect_tcp(self, host: str, port: int, *args: Any, **kwargs: Any) -> httpcore2.AsyncNetworkStream:
        try:
            found = await anyio.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        except OSError as error:
            raise httpcore2.ConnectError(f"The name {host} was not found: {error}") from None
        *others, last = addresses = list(dict.fromkeys(str(entry[4][0]) for entry in found))
        if not all(map(is_public, addresses)):
            self._wire.private = True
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
    def __init__(self, stream: Any, wire: Wire) -> None:
        self._stream, self._wire = stream, wire

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for chunk in self._stream:
            self._wire.received += len(chunk)
            if self._wire.received > LARGEST_REPLY:
                self._wire.too_large = True
                raise httpx2.ReadError("The reply is too large")
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


def _method_asked(request: httpx2.Request) -> str:
    """Empty for a notification, and for our answer to a server's question."""
    if request.method != "POST" or "json" not in request.headers.get("content-type", ""):
        return ""
    message = json.loads(request.content)
    if "id" not in message:
        return ""
    return str(message.get("method", ""))


class Route:
    """Where one connection's requests go. A call follows no redirect, which would send it a second time.

    `moved` gives the address to use in place of one that is known to redirect.
    """

    def __init__(self, *, redirects: bool, is_sse: bool = False, moved: dict[str, str] | None = None) -> None:
        self._redirects, self._is_sse = redirects, is_sse
        self._moved = {httpx2.URL(old): httpx2.URL(new) for old, new in (moved or {}).items()}
        self._inbox: httpx2.URL | None = None  # where an SSE server took its first message

    @property
    def has_inbox(self) -> bool:
        return self._inbox is not None

    def opens_stream(self, request: httpx2.Request) -> bool:
        return self._is_sse and request.method == "GET"

    def is_message(self, request: httpx2.Request) -> bool:
        """To the address that an SSE server names anew for each connection."""
        return self._is_sse and request.method == "POST"

    def address(self, request: httpx2.Request) -> httpx2.URL:
        if self._inbox and self.is_message(request):
            return self._inbox
        return self._moved.get(request.url, request.url)

    def may_follow(self, request: httpx2.Request, response: httpx2.Response) -> bool:
        """No listing can find an SSE connection's inbox ahead of it, so its handshake does."""
        if self._inbox or not self.is_message(request):
            return self._redirects
        if response.is_success:
            self._inbox = request.url
        return True


class _Transport(httpx2.AsyncHTTPTransport):
    def __init__(self, wire: Wire, allow_private: bool, route: Route) -> None:
        # The base class offers no way to pass a network backend; a pool is all that it sets up.
        backend = _GuardedBackend(wire, allow_private)
        self._pool = httpcore2.AsyncConnectionPool(ssl_context=ssl_context(), network_backend=backend)
        self._wire, self._route = wire, route

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        wire = self._wire
        await request.aread()
        # Notifications, resumed streams and the closing DELETE say nothing about a call.
        method = _method_asked(request)
        matters = bool(method) or self._route.opens_stream(request)
        if method == "tools/call":
            request.extensions = {**request.extensions, "trace": self._watch_call}
        if matters:
            wire.status, wire.challenge, wire.unsent, wire.requests = 0, None, False, wire.requests + 1
        wire.tokens.add(request.headers.get("authorization", "").rpartition(" ")[2])
        request.url = self._route.address(request)
        try:
            response = await super().handle_async_request(request)
        except httpx2.TransportError as error:
            wire.unsent |= matters and isinstance(error, CANNOT_CONNECT)
            if request.method == "POST":
                wire.lost_message = True
                wire.on_lost_message()
            raise
        if matters:
            self._note(request, response)
        if not self._route.may_follow(request, response):
            response.headers.pop("location", None)
        if request.method == "POST" and not (response.is_success or response.has_redirect_location):
            wire.on_lost_message()
        # We ask for no compression and undo none, since a small compressed reply could pass the bound.
        response.headers.pop("content-encoding", None)
        response.stream = _BoundedStream(response.stream, wire)
        return response

    async def _watch_call(self, step: str, details: object) -> None:
        """httpcore reports each step, so this runs when the connection, its TLS and the token are all in place."""
        is_body = step.endswith(".send_request_body.started")
        if (is_body or step.endswith(".send_request_headers.started")) and not self._wire.is_in_time():
            raise httpcore2.ConnectError("The time for sending this call has passed")
        self._wire.call_left |= is_body

    def _note(self, request: httpx2.Request, response: httpx2.Response) -> None:
        wire, challenge = self._wire, Challenge.from_response(response, "")
        if not self._route.is_message(request):
            wire.url = str(request.url)
        wire.status, wire.wait = response.status_code, retry_after(response.headers) or 0
        wire.html = "text/html" in response.headers.get("content-type", "")
        wire.has_session |= "mcp-session-id" in response.headers
        wire.forgotten = response.status_code == 404 and self._route.has_inbox
        wire.challenge = challenge.params if challenge else None


def http_client(headers: dict[str, str], wire: Wire, route: Route, *, allow_private: bool) -> httpx2.AsyncClient:
    return httpx2.AsyncClient(
        transport=_Transport(wire, allow_private, route),
        headers={**headers, "Accept-Encoding": "identity"},
        timeout=httpx2.Timeout(None, connect=CONNECT_TIMEOUT),  # the caller bounds the whole operation
        # httpx counts a request that OAuth sends again as a redirect, so the limit cannot be zero.
        max_redirects=MOST_REDIRECTS,
        trust_env=False,
    )
