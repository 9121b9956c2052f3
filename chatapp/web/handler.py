"""Django's ASGI handler, with all the middleware and the view in one trip to a thread, not thirty.

It also lets the health check and the metrics in under any host name, and answers when the disk is full.
"""

import asyncio
import io
import logging
from contextlib import nullcontext, suppress
from typing import Any

from asgiref.sync import sync_to_async
from django.core import signals
from django.core.exceptions import RequestAborted
from django.core.handlers.asgi import ASGIHandler, ASGIRequest, get_script_prefix
from django.urls import set_script_prefix
from servestatic.middleware import ServeStaticMiddleware

from chatapp.lib import disk
from chatapp.lib.threads import in_request_thread, until_either
from chatapp.web.views import errors

LARGE_BODY = 1_000_000
LARGE_AT_ONCE = 4  # a view holds its request's body in memory several times over
# Load balancers and Prometheus ask by IP address. These answers make no use of the host's name.
BY_ANY_NAME = ("/healthz", "/metrics")

logger = logging.getLogger("chatapp.disk")


class Handler(ASGIHandler):
    def __init__(self) -> None:
        self.load_middleware(is_async=False)
        self._files_first = ServeStaticMiddleware(self._run_view)  # it works only on the event loop
        self._large = asyncio.Semaphore(LARGE_AT_ONCE)

    async def handle(self, scope: Any, receive: Any, send: Any) -> None:
        if scope["path"] in BY_ANY_NAME:
            others = [header for header in scope["headers"] if header[0] != b"host"]
            scope = {**scope, "headers": [*others, (b"host", b"localhost")]}
        if disk.BODY_LOST not in dict(scope["headers"]):
            try:
                with suppress(RequestAborted), await self._take_body(scope, receive) as body:
                    await self._answer(scope, body, receive, send)
                return
            except OSError as error:  # Django puts a large body in a temporary file before any middleware runs
                if not disk.is_full(error):
                    raise
        logger.error("The disk for temporary files is full, so a request was refused.")
        await self.send_response(errors.disk_full(ASGIRequest(scope, io.BytesIO())), send)

    async def _take_body(self, scope: Any, receive: Any) -> Any:
        if disk.BODY_IN_SCOPE not in scope:
            return await self.read_body(receive)
        await receive()  # It is empty.
        return scope[disk.BODY_IN_SCOPE]

    async def _answer(self, scope: Any, body: Any, receive: Any, send: Any) -> None:
        set_script_prefix(get_script_prefix(scope))
        request, refusal = self.create_request(scope, body)
        response: Any = await self.run_get_response(request) if request else refusal
        if not response.streaming:
            await self.send_response(response, send)
            return
        try:
            await until_either(self.send_response(response, send), receive())  # Only a disconnection is left to come.
        finally:
            await sync_to_async(response.close)()

    async def get_response_async(self, request: Any) -> Any:
        length = request.headers.get("content-length", "")
        is_large = length.isdecimal() and int(length) > LARGE_BODY
        async with self._large if is_large else nullcontext():
            response = await self._files_first(request)
        response.headers.setdefault("X-Content-Type-Options", "nosniff")
        return response

    async def _run_view(self, request: Any) -> Any:
        return await in_request_thread(self._respond, request)

    def _respond(self, request: Any) -> Any:
        signals.request_started.send(sender=type(self), scope=request.scope)
        response = self.get_response(request)
        if not response.streaming:
            response.close()
        return response
