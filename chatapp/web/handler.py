"""Django's ASGI handler, with all the middleware and the view in one trip to the request's thread, not thirty.

It also lets the health check and the metrics in under any host name, and answers when the disk is full.
"""

import asyncio
import io
import logging
from contextlib import nullcontext
from typing import Any

from asgiref.sync import sync_to_async
from django.core.handlers.asgi import ASGIHandler, ASGIRequest
from servestatic.middleware import ServeStaticMiddleware

from chatapp.lib import disk
from chatapp.web.views import errors

LARGE_BODY = 1_000_000
LARGE_AT_ONCE = 4  # a view holds its request's body in memory several times over
# Load balancers and Prometheus ask by IP address. These answers make no use of the host's name.
BY_ANY_NAME = ("/healthz", "/metrics")

logger = logging.getLogger("chatapp.disk")


class Handler(ASGIHandler):
    def __init__(self) -> None:
        self.load_middleware(is_async=False)
        self._files_first = ServeStaticMiddleware(sync_to_async(self.get_response))  # it works only on the event loop
        self._large = asyncio.Semaphore(LARGE_AT_ONCE)

    async def handle(self, scope: Any, receive: Any, send: Any) -> None:
        if scope["path"] in BY_ANY_NAME:
            others = [header for header in scope["headers"] if header[0] != b"host"]
            scope = {**scope, "headers": [*others, (b"host", b"localhost")]}
        if disk.BODY_LOST not in dict(scope["headers"]):
            try:
                with scope.get(disk.BODY_IN_SCOPE) or nullcontext():
                    await super().handle(scope, receive, send)
                return
            except OSError as error:  # Django puts a large body in a temporary file before any middleware runs
                if not disk.is_full(error):
                    raise
        logger.error("The disk for temporary files is full, so a request was refused.")
        await self.send_response(errors.disk_full(ASGIRequest(scope, io.BytesIO())), send)

    def create_request(self, scope: Any, body_file: Any) -> Any:
        return super().create_request(scope, scope.get(disk.BODY_IN_SCOPE, body_file))

    async def get_response_async(self, request: Any) -> Any:
        length = request.headers.get("content-length", "")
        is_large = length.isdecimal() and int(length) > LARGE_BODY
        async with self._large if is_large else nullcontext():
            response = await self._files_first(request)
        response.headers.setdefault("X-Content-Type-Options", "nosniff")
        return response
