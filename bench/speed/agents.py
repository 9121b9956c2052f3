"""Agents: one that calls a tool through the Python SDK, and a crowd that waits for approvals."""

import asyncio
import itertools
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from bench import wire
from bench.speed.browser import Browser
from bench.speed.page import PATIENCE

TOOL = "get_report"  # A rule allows it. It is not marked as read-only, so Sayso guards it as a write.
LONGEST_WAIT = 45  # seconds
ARRIVING_AT_ONCE = 50
_orders = itertools.count(1)


class Caller:
    def __init__(self, client: Client) -> None:
        self._client = client
        self.orders: list[int] = []

    async def call(self) -> None:
        """Each is about another order, so that none can be answered from an earlier one."""
        self.orders.append(order := next(_orders))
        result = await self._client.call_tool(TOOL, {"order_id": order})
        if result.is_error or result.content[0].text != f"Order {order} has shipped":
            raise RuntimeError(f"The call about order {order} got {result}")


@asynccontextmanager
async def caller(url: str, token: str, revision: str = wire.NEW) -> AsyncIterator[Caller]:
    mode = "legacy" if revision == wire.OLD else "auto"
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=PATIENCE, trust_env=False) as http,
        Client(streamable_http_client(url, http_client=http), mode=mode) as client,
    ):
        if client.protocol_version != revision:
            raise RuntimeError(f"{url} chose revision {client.protocol_version}, not {revision}")
        await client.list_tools()
        yield Caller(client)


class Waiter:
    """An agent with a refund that nobody decides. It has a connection of its own."""

    def __init__(self, port: int, token: str, revision: str) -> None:
        self._browser, self._token, self._revision = Browser(port), token, revision
        self.renewals = 0

    async def ask(self) -> None:
        self._call = await self._still_pending("store__refund_order", order_id=next(_orders), amount=1)

    async def keep_waiting(self, seconds: int) -> None:
        try:
            while True:
                await self._still_pending("sayso_wait", call=self._call, seconds=seconds)
                self.renewals, seconds = self.renewals + 1, LONGEST_WAIT
        finally:
            self._browser.hang_up()

    async def _still_pending(self, tool: str, **arguments: object) -> str:
        headers, body = wire.request(self._token, self._revision, "tools/call", {"name": tool, "arguments": arguments})
        answer = wire.messages((await self._browser.request("POST", "/mcp", body, headers)).body)[-1]
        call = answer.get("result", {}).get("_meta", {}).get("sayso/call", {})
        if call.get("state") != "pending":
            raise RuntimeError(f"A waiting agent got {answer}")
        return call["id"]


@asynccontextmanager
async def waiting(port: int, tokens: list[str]) -> AsyncIterator[list[Waiter]]:
    """Half use each revision. Their first waits differ in length, so that the renewals are spread evenly."""
    revisions = itertools.cycle([wire.OLD, wire.NEW])
    waiters = [Waiter(port, token, next(revisions)) for token in tokens]
    for first in range(0, len(waiters), ARRIVING_AT_ONCE):
        await asyncio.gather(*(waiter.ask() for waiter in waiters[first : first + ARRIVING_AT_ONCE]))
    async with asyncio.TaskGroup() as group:  # one that fails ends the measure
        waits = []
        for number, waiter in enumerate(waiters):
            waits.append(group.create_task(waiter.keep_waiting(1 + number % LONGEST_WAIT)))
            await asyncio.sleep(0.01)
        yield waiters
        for wait in waits:
            wait.cancel()
