"""Listing and calling a server's tools through the official SDK.

Each operation opens its own connection and closes it in the same task. None is held while a person decides.
"""

import asyncio
import json
from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from typing import Any

from mcp import Client
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import Implementation

from chatapp.lib.masking import Masker
from chatapp.lib.scrub import Scrubber
from chatapp.servers import failures, results
from chatapp.servers.failures import ServerError
from chatapp.servers.models import Server
from chatapp.servers.network import LARGEST_REPLY, Trace, http_client
from chatapp.servers.results import Outcome

LIST_TIMEOUT = 20
MOST_TOOLS = 500
MOST_PAGES = 100

Data = dict[str, Any]


@dataclass(frozen=True)
class Listing:
    tools: list[Data]
    transport: str
    final_url: str
    is_public: bool


class _Connection:
    def __init__(self, server: Server, allow_private: bool) -> None:
        self.server, self.allow_private = server, allow_private
        self.trace = Trace()
        self.sent = False
        self.answer: Data | None = None

    @asynccontextmanager
    async def open(self, url: str, transport: str, redirects: int, seconds: float) -> AsyncIterator[Client]:
        token = self.server.token
        headers = {**self.server.headers, **({"Authorization": f"Bearer {token}"} if token else {})}
        http = http_client(headers, self.trace, allow_private=self.allow_private, redirects=redirects)
        legacy = transport == Server.Transport.SSE
        async with asyncio.timeout(seconds) as timeout, AsyncExitStack() as stack:
            if legacy:
                # This transport only logs a message that it could not deliver, and would wait out the timeout.
                self.trace.on_lost_message = lambda: None if timeout.expired() else timeout.reschedule(0)
                streams = sse_client(url, httpx_client_factory=lambda *_, **__: http, max_sse_event_size=LARGEST_REPLY)
            else:
                await stack.enter_async_context(http)
                streams = streamable_http_client(url, http_client=http, max_sse_event_size=LARGEST_REPLY)
            yield await stack.enter_async_context(
                Client(
                    streams,
                    mode="legacy" if legacy else "auto",
                    client_info=Implementation(name="sayso", version="1"),
                    middleware=[self._intercept],
                    validate_tool_results=False,
                    cache=None,
                )
            )

    async def _intercept(self, message: Any, call_next: Any) -> Data:
        """See replies before the SDK's strict parser, where one odd field would lose a whole list or result."""
        if message.method == "tools/call":
            self.sent = True
            self.answer = await call_next(message)
            return {"resultType": "complete", "content": []}
        reply: Data = await call_next(message)
        if message.method == "tools/list":
            defaults = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
            return {**defaults, **reply, "tools": results.usable_tools(reply.get("tools"))}
        return reply


async def list_tools(server: Server, *, allow_private: bool) -> Listing:
    """Also finds out which transport the server speaks. Raises ServerError."""
    problems: list[ServerError] = []
    for transport in (Server.Transport.HTTP, Server.Transport.SSE):
        connection = _Connection(server, allow_private)
        trace = connection.trace
        try:
            async with connection.open(server.url, transport, redirects=3, seconds=LIST_TIMEOUT) as client:
                tools = await _all_pages(client)
        except Exception as error:
            problems.append(failures.explain(error, trace, allow_private, Scrubber(server.secrets)))
            if trace.status not in (400, 404, 405):
                break
        else:
            final_url = trace.url if transport == Server.Transport.HTTP else server.url
            scrubbed = {tool["name"]: tool for tool in Scrubber(server.secrets).data(tools)}  # names may now be equal
            return Listing(list(scrubbed.values()), transport, final_url, not trace.private)
    raise problems[0]


async def _all_pages(client: Client) -> list[Data]:
    tools: dict[str, Data] = {}
    cursors: list[str | None] = [None]
    while len(cursors) <= MOST_PAGES and len(tools) <= MOST_TOOLS:
        page = await client.list_tools(cursor=cursors[-1])
        tools |= {tool.name: tool.model_dump(by_alias=True, mode="json", exclude_none=True) for tool in page.tools}
        # None ends the list, and so does a cursor that came before. An empty string is a cursor like any other.
        if page.next_cursor in cursors and len(tools) <= MOST_TOOLS:
            return list(tools.values())
        cursors.append(page.next_cursor)
    raise ServerError(f"The server lists more than {MOST_TOOLS} tools or {MOST_PAGES} pages, which is the limit.")


async def call_tool(
    server: Server,
    name: str,
    arguments: Data,
    *,
    schema: Data,
    allow_private: bool,
    seconds: float,
    secrets: Iterable[str] = (),
    masks: Iterable[str] = (),
) -> Outcome:
    """Send one call, once. `Client.call_tool` would repeat it on some replies, and so would a redirect.

    `secrets` are scrubbed from the outcome, as are the server's own, and fields named in `masks` are masked.
    """
    connection = _Connection(server, allow_private)
    scrubber, masker = Scrubber([*server.secrets, *secrets]), Masker(masks)
    try:
        async with connection.open(server.final_url, server.transport, redirects=0, seconds=seconds) as client:
            if "x-mcp-header" in json.dumps(schema):
                await _all_pages(client)  # the SDK mirrors arguments into headers only for tools it has listed
            await client.session.call_tool(name, arguments, allow_input_required=True)
    except Exception as error:
        # Closing can fail after the answer came.
        if connection.answer is None:
            problem = failures.explain(error, connection.trace, allow_private, scrubber)
            if not connection.sent:
                return Outcome("failed", f"{problem.message} Nothing was sent.", problem.detail, may_pass=True)
            state = "failed" if failures.is_refusal(error, connection.trace) else "unknown"
            may_pass = state == "unknown" or connection.trace.status == 429
            return Outcome(state, problem.message, masker.data(problem.detail), may_pass)
    return await asyncio.to_thread(lambda: results.read(scrubber.data(connection.answer), masker))
