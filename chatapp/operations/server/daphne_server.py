"""Daphne, but it waits for clients that read slowly, and on SIGTERM for the requests under way.

Importing this installs Twisted's reactor.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, nullcontext
from typing import Any

from daphne.http_protocol import WebRequest
from daphne.server import Server, twisted_loop
from twisted.internet import defer

from chatapp import live
from chatapp.lib import disk
from chatapp.live import topics
from chatapp.operations.server import request_limits

DRAIN_SECONDS = 5
PATIENCE_SECONDS = 60  # with a client that does not read


class _Valve(asyncio.Event):
    """A Twisted producer. It is paused while the connection's buffer is full."""

    pauseProducing = asyncio.Event.clear
    resumeProducing = stopProducing = asyncio.Event.set


@asynccontextmanager
async def _until_taken(consumer: Any, transport: Any) -> AsyncIterator[None]:
    """Around a write: wait while the buffer is full, and hang up on a client that leaves it so.

    Daphne would keep all that is sent in memory.
    """
    valve = _Valve()
    valve.set()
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


@contextmanager
def _of_any_size(socket: Any) -> Iterator[None]:
    """Daphne's limit of 1 MiB is meant for what comes in, but it would also refuse to send a long chat."""
    limit, socket.maxMessagePayloadSize = socket.maxMessagePayloadSize, 0
    try:
        yield
    finally:
        socket.maxMessagePayloadSize = limit


class DrainingServer(Server):
    def __init__(self, *args: Any, wind_down: Callable[[], Awaitable[None]], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._wind_down = wind_down
        self._ports: list[Any] = []

    def listen_success(self, port: Any) -> None:
        self._ports.append(port)
        build = self.http_factory.buildProtocol

        def with_our_requests(address: Any) -> Any:
            protocol = build(address)
            protocol.requestFactory = request_limits.Request
            return protocol

        self.http_factory.buildProtocol = with_our_requests  # Daphne has no setting for these classes
        self.ws_factory.protocol = request_limits.Socket
        super().listen_success(port)

    def create_application(self, protocol: Any, scope: dict[str, Any]) -> Any:
        if isinstance(protocol, request_limits.Request):
            scope[disk.BODY_IN_SCOPE] = protocol.body
        return super().create_application(protocol, scope)

    async def handle_reply(self, protocol: Any, message: dict[str, Any]) -> None:
        is_socket, transport = message["type"] == "websocket.send", getattr(protocol, "transport", None)
        if not (is_socket or message.get("more_body")) or not (transport and transport.connected):
            await super().handle_reply(protocol, message)
            return
        if is_socket:
            transport.unregisterProducer()  # left over from the handshake
        async with _until_taken(transport if is_socket else protocol, transport):
            with _of_any_size(protocol) if is_socket else nullcontext():
                await super().handle_reply(protocol, message)

    def kill_all_applications(self) -> defer.Deferred[None]:
        return defer.Deferred.fromFuture(twisted_loop.create_task(self._drain()))

    async def _drain(self) -> None:
        for port in self._ports:
            port.stopListening()
        live.deliver(topics.STOPPING, {"kind": "stopping"})
        if requests := self._applications(WebRequest):
            await asyncio.wait(requests, timeout=DRAIN_SECONDS)
        await self._wind_down()
        rest = self._applications(object)
        for application in rest:
            application.cancel()
        await asyncio.gather(*rest, return_exceptions=True)

    def _applications(self, kind: type) -> list[asyncio.Task[None]]:
        found = (each.get("application_instance") for key, each in self.connections.items() if isinstance(key, kind))
        return [application for application in found if application]
