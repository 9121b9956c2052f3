"""The one door to servers: an HTTP client that checks each address as it connects, and bounds what it reads."""

import json
import socket
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import anyio
import httpcore2
import httpx2
from mcp.client.oauth import Challenge
from mcp.client.streamable_http import MCP_SESSION_ID

from chatapp.lib import internals
from chatapp.lib.addresses import is_public
from chatapp.lib.data import Data, as_object
from chatapp.lib.outbound.http import choose_proxy, send_through, transport_options
from chatapp.lib.outbound.proxies import Proxy
from chatapp.lib.outbound.unpacking import CannotUnpack, compressions_in, unpack
from chatapp.lib.retry_after import retry_after
from chatapp.lib.tls import trusted
from chatapp.servers.mcp import messages
from chatapp.servers.mcp.wire import LARGEST_REPLY, Ticket, Wire

CONNECT_TIMEOUT = 10
LOOK_UP_SECONDS = 3  # Behind a proxy, this machine's name server may never answer for an outside name.
MOST_REDIRECTS = 3
CANNOT_CONNECT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError)


async def _look_up(host: str) -> list[str]:
    found = await anyio.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


def _are_public(addresses: list[str]) -> bool:
    """A name that this machine cannot look up may be anything."""
    return bool(addresses) and all(map(is_public, addresses))


def host_for_proxy(name: str, addresses: list[str], *, allow_private: bool) -> str | None:
    """What the proxy may be asked to connect to, given the addresses that the name has here.

    It would look a name up for itself, and could find another address.
    """
    if allow_private:
        return name
    if not _are_public(addresses):
        return None
    return min(addresses, key=lambda address: ":" in address)  # Many proxies have no IPv6.


class _GuardedBackend(httpcore2.AnyIOBackend):
    def __init__(self, wire: Wire, allow_private: bool) -> None:
        self._wire, self._allow_private = wire, allow_private

    async def connect_tcp(self, host: str, port: int, *args: Any, **kwargs: Any) -> httpcore2.AsyncNetworkStream:
        try:
            *others, last = addresses = await _look_up(host)
        except OSError as error:
            raise httpcore2.ConnectError(f"The name {host} was not found: {error}") from None
        if not _are_public(addresses):
            self._wire.private = True
            if not self._allow_private:
                raise httpcore2.ConnectError(f"{host} is a private address")
        # Connect to what was checked, not to the name: a second look-up could answer differently.
        for address in others:
            with suppress(httpcore2.ConnectError, httpcore2.ConnectTimeout):
                return await super().connect_tcp(address, port, *args, **kwargs)
        return await super().connect_tcp(last, port, *args, **kwargs)


class _ThroughProxy(httpx2.AsyncHTTPTransport):
    """The way to one host. It is no other's, because a connection to an address has shown one name's certificate."""

    def __init__(self, proxy: Proxy, wire: Wire, allow_private: bool) -> None:
        super().__init__(**transport_options(proxy))
        self._proxy, self._wire, self._allow_private = proxy, wire, allow_private
        self._host: str | None = None

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        name = request.url.raw_host.decode()
        self._host = self._host or await self._check(name)
        checked = httpx2.Request(
            request.method,
            request.url.copy_with(host=self._host),
            headers=request.headers,
            stream=request.stream,
            extensions={**request.extensions, "sni_hostname": name},
        )
        return await send_through(self._proxy, super().handle_async_request, checked)

    async def _check(self, name: str) -> str:
        addresses = []
        with suppress(OSError), anyio.move_on_after(LOOK_UP_SECONDS):
            addresses = await _look_up(name)
        host = host_for_proxy(name, addresses, allow_private=self._allow_private)
        if not host and not addresses:
            raise httpx2.ProxyError(
                "Sayso reaches this server through a proxy and cannot look up its name, so it cannot tell that the "
                "address is public. Check the name. Only admins, and people they allow, can reach such addresses."
            )
        self._wire.private |= not _are_public(addresses)
        if not host:
            raise httpx2.ConnectError(f"{name} is a private address")
        return host


class _Body(httpx2.AsyncByteStream):
    """A reply's body: unpacked, bounded, and mended if it holds MCP's messages."""

    def __init__(self, request: httpx2.Request, response: httpx2.Response, wire: Wire, *, is_answer: bool) -> None:
        self._stream: Any = response.stream
        self._chunks = self._read(compressions_in(response.headers.pop("content-encoding", "")), wire)
        kind = response.headers.get("content-type", "").lower()
        if kind.startswith(messages.EVENTS) and response.is_success:
            response.headers["content-type"] = messages.EVENTS  # Events are in UTF-8, whatever charset it named.
            self._chunks = messages.mend_events(self._chunks, request)
        elif kind.startswith("application/json") and is_answer:  # Other JSON, such as a sign-in's, is left alone.
            self._chunks = messages.mend_body(self._chunks)

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self._chunks

    async def aclose(self) -> None:
        await self._stream.aclose()

    async def _read(self, compressions: list[str], wire: Wire) -> AsyncIterator[bytes]:
        """Counts it as it is unpacked. Some gateways compress it, although we ask for no compression."""
        chunks = self._stream
        if compressions:
            chunks = unpack(chunks, compressions)
        try:
            async for chunk in chunks:
                wire.received += len(chunk)
                if wire.received > LARGEST_REPLY:
                    wire.too_large = True
                    raise httpx2.ReadError("The reply is too large")
                yield chunk
        except CannotUnpack as error:
            wire.cannot_unpack = True
            raise httpx2.ReadError(str(error)) from None


def _message_in(request: httpx2.Request) -> Data:
    if request.method != "POST" or "json" not in request.headers.get("content-type", ""):
        return {}
    return as_object(json.loads(request.content))


@dataclass(kw_only=True)
class Route:
    """Where one connection's requests go."""

    redirects: bool  # A call follows none, which would send it a second time.
    is_sse: bool = False
    moved: tuple[str, str] | None = field(default=None, repr=False)  # an address, and where it is known to redirect
    resumes: Ticket | None = None  # a session to go on with
    inbox: httpx2.URL | None = field(default=None, repr=False)  # where an SSE server took its first message

    def opens_stream(self, request: httpx2.Request) -> bool:
        return self.is_sse and request.method == "GET"

    def is_message(self, request: httpx2.Request) -> bool:
        """To the address that an SSE server names anew for each connection."""
        return self.is_sse and request.method == "POST"

    def address(self, request: httpx2.Request) -> httpx2.URL:
        if self.inbox and self.is_message(request):
            return self.inbox
        if self.moved and request.url == self.moved[0]:
            return httpx2.URL(self.moved[1])
        return request.url

    def may_follow(self, request: httpx2.Request, response: httpx2.Response) -> bool:
        """No listing can find an SSE connection's inbox ahead of it, so its handshake does."""
        if self.inbox or not self.is_message(request):
            return self.redirects
        if response.is_success:
            self.inbox = request.url
        return True


def _replay_handshake(message: Data, ticket: Ticket) -> httpx2.Response | None:
    """Go on with a session on a new connection. None for a message that is no part of the handshake.

    The SDK takes a session's id only from the answer to its handshake. With the id merely set as a header, it would not
    open the stream on which a server pings and asks questions. So the handshake is answered here, and never sent.
    """
    if message.get("method") == "notifications/initialized":
        return httpx2.Response(202)
    if message.get("method") != "initialize":
        return None
    result = {"protocolVersion": ticket.version, "capabilities": {"tools": {}}}
    answer = {"jsonrpc": "2.0", "id": message["id"], "result": result}
    return httpx2.Response(200, headers={MCP_SESSION_ID: ticket.session_id}, json=answer)


class _Direct(httpx2.AsyncHTTPTransport):
    def __init__(self, wire: Wire, allow_private: bool) -> None:
        # The base class offers no way to pass a network backend; a pool is all that it sets up.
        backend = _GuardedBackend(wire, allow_private)
        pool = httpcore2.AsyncConnectionPool(ssl_context=trusted(), network_backend=backend)
        internals.set_connection_pool(self, pool)


class _Transport(httpx2.AsyncBaseTransport):
    def __init__(self, wire: Wire, allow_private: bool, route: Route) -> None:
        self._wire, self._allow_private, self._route = wire, allow_private, route
        self._direct = _Direct(wire, allow_private)
        self._proxied: dict[tuple[Proxy, str], _ThroughProxy] = {}

    async def aclose(self) -> None:
        for way in [self._direct, *self._proxied.values()]:
            await way.aclose()

    def _way_to(self, url: httpx2.URL) -> httpx2.AsyncHTTPTransport:
        proxy = choose_proxy(url)
        if not proxy:
            return self._direct
        if (proxy, url.host) not in self._proxied:
            self._proxied[proxy, url.host] = _ThroughProxy(proxy, self._wire, self._allow_private)
        return self._proxied[proxy, url.host]

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        wire = self._wire
        await request.aread()
        message = _message_in(request)
        if self._route.resumes and (replayed := _replay_handshake(message, self._route.resumes)):
            return replayed
        if request.method == "DELETE" and wire.keeps_session:
            return httpx2.Response(204)
        # Notifications, resumed streams and the closing DELETE say nothing about a call.
        method = message.get("method", "") if "id" in message else ""
        matters = bool(method) or self._route.opens_stream(request)
        if method == "tools/call":
            request.extensions = {**request.extensions, "trace": self._watch_call}
        if matters:
            wire.status, wire.challenge, wire.unsent, wire.requests = 0, None, False, wire.requests + 1
        wire.tokens.add(request.headers.get("authorization", "").rpartition(" ")[2])
        request.url = self._route.address(request)
        try:
            response = await self._way_to(request.url).handle_async_request(request)
        except httpx2.TransportError as error:
            if isinstance(error, httpx2.ProxyError):
                wire.proxy_problem = str(error)
            wire.unsent |= matters and isinstance(error, CANNOT_CONNECT)
            if request.method == "POST":
                wire.lost_message = True
                wire.on_lost_message()
            raise
        if matters:
            self._note(request, response)
        if method == "initialize":
            wire.session_id = response.headers.get("mcp-session-id", "")
        if not self._route.may_follow(request, response):
            response.headers.pop("location", None)
        if request.method == "POST" and not (response.is_success or response.has_redirect_location):
            wire.on_lost_message()
        response.stream = _Body(request, response, wire, is_answer=bool(method))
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
        wire.forgotten = response.status_code == 404 and self._route.inbox is not None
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
