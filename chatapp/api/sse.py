"""Server-sent events that go on after Django is done with the request.

Django keeps a thread, and that thread's database connection, until a response ends. So a view only admits the client
and names the events, and `with_event_streams` sends them.
"""

import json
import time
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing
from typing import Any

from django.core.handlers.asgi import ASGIRequest
from django.http import HttpRequest, HttpResponse
from ninja.responses import NinjaJSONEncoder

from chatapp.lib.threads import until_either

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
Application = Callable[[Any, Any, Any], Awaitable[None]]
Batches = AsyncGenerator[list[tuple[str, dict[str, Any]]], None]

CONTENT_TYPE = "text/event-stream"
KEEP_ALIVE_SECONDS = 10
_KEY = "sayso.events"


def respond(request: HttpRequest, batches: Batches) -> HttpResponse:
    assert isinstance(request, ASGIRequest)
    request.scope[_KEY].append(batches)
    return HttpResponse(content_type=CONTENT_TYPE, headers={"X-Accel-Buffering": "no"})


def with_event_streams(django: Application) -> Application:
    async def application(scope: Message, receive: Receive, send: Send) -> None:
        named: list[Batches] = []
        is_stream = False

        async def hold_open(message: Message) -> None:
            nonlocal is_stream
            if named and message.get("status") == 200:
                is_stream = True
                headers = [pair for pair in message["headers"] if pair[0].lower() != b"content-length"]
                await send({**message, "headers": headers})
            elif not is_stream:
                await send(message)

        await django({**scope, _KEY: named}, receive, hold_open)
        if is_stream:
            await until_either(_write(named[0], send), receive())  # Only a disconnection is left to come.

    return application


async def _write(batches: Batches, send: Send) -> None:
    last_sent = time.monotonic()
    async with aclosing(batches):
        async for events in batches:
            if events or time.monotonic() - last_sent >= KEEP_ALIVE_SECONDS:
                text = "".join(
                    f"event: {name}\ndata: {json.dumps(data, cls=NinjaJSONEncoder)}\n\n" for name, data in events
                )
                await send({"type": "http.response.body", "body": (text or ":\n\n").encode(), "more_body": True})
                last_sent = time.monotonic()
    await send({"type": "http.response.body"})
