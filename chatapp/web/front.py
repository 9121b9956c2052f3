"""What a connection passes before Django or Channels gets it."""

import io
import logging
from collections.abc import Awaitable, Callable
from typing import Any

from django.core.handlers.asgi import ASGIHandler, ASGIRequest

from chatapp.lib import disk
from chatapp.web.views import errors

Message = dict[str, Any]
Send = Callable[[Message], Awaitable[None]]

# Load balancers and Prometheus ask by IP address. These answers make no use of the host's name.
BY_ANY_NAME = ("/healthz", "/metrics")

logger = logging.getLogger("chatapp.disk")
open_sockets: set[object] = set()


class Front:
    def __init__(self, pages: ASGIHandler, sockets: Callable[..., Awaitable[None]]) -> None:
        self._pages, self._sockets = pages, sockets

    async def http(self, scope: Any, receive: Any, send: Any) -> None:
        if scope["path"] in BY_ANY_NAME:
            others = [header for header in scope["headers"] if header[0] != b"host"]
            scope = {**scope, "headers": [*others, (b"host", b"localhost")]}
        if disk.BODY_LOST not in dict(scope["headers"]):
            try:
                await self._pages(scope, receive, send)
                return
            except OSError as error:  # Django puts a large body in a temporary file before any middleware runs
                if not disk.is_full(error):
                    raise
        logger.error("The disk for temporary files is full, so a request was refused.")
        await self._pages.send_response(errors.disk_full(ASGIRequest(scope, io.BytesIO())), send)

    async def websocket(self, scope: Message, receive: Any, send: Send) -> None:
        this = object()

        async def counting(message: Message) -> None:
            if message["type"] == "websocket.accept":
                open_sockets.add(this)
            await send(message)

        try:
            await self._sockets(scope, receive, counting)
        finally:
            open_sockets.discard(this)
