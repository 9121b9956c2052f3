"""Daphne, but on SIGTERM it lets the requests under way finish. Importing this installs Twisted's reactor."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from daphne.http_protocol import WebRequest
from daphne.server import Server, twisted_loop
from twisted.internet import defer

DRAIN_SECONDS = 5


class DrainingServer(Server):
    def __init__(self, *args: Any, wind_down: Callable[[], Awaitable[None]], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._wind_down = wind_down
        self._ports: list[Any] = []

    def listen_success(self, port: Any) -> None:
        self._ports.append(port)
        super().listen_success(port)

    def kill_all_applications(self) -> defer.Deferred[None]:
        return defer.Deferred.fromFuture(twisted_loop.create_task(self._drain()))

    async def _drain(self) -> None:
        for port in self._ports:
            port.stopListening()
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
