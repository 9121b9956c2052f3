"""The two calls that wait when the demo opens. Neither needs a model, and both pass the gate like any other."""

import asyncio
import logging
import socket
import threading
import time
from typing import Any

from django.utils import timezone
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from chatapp.accounts import tokens
from chatapp.accounts.models import User
from chatapp.calls.by_hand import run_by_hand
from chatapp.calls.models import Call
from chatapp.lib.errors import Refused
from chatapp.lib.outbound.http import async_client
from chatapp.servers.models import Server

REQUESTER, AGENT = "support", "Pricing bot"
REFUND: dict[str, Any] = {"order_id": 1045, "amount": 720, "reason": "The parcel was lost on its way"}
NEW_PRICE: dict[str, Any] = {"sku": "HOOD-01", "price": 99}
START_SECONDS = 120

logger = logging.getLogger("chatapp.demo")


def refund() -> Call | None:
    by_hand = Call.objects.filter(requester_name=REQUESTER, by_hand=True, tool="refund_order")
    return next((call for call in by_hand.order_by("-created_at") if call.proposed == REFUND), None)


def price_change() -> Call | None:
    return Call.objects.filter(requester_name=REQUESTER, agent_name=AGENT).order_by("created_at").last()


def make(store: Server, host: str, port: int) -> None:
    """The agent's call follows from a thread, as soon as Sayso listens at this address."""
    requester = User.objects.active_people().filter(username=REQUESTER).first()
    if not requester:
        return
    try:
        if _is_due(refund(), store):
            run_by_hand(requester, store, "refund_order", REFUND)
        if _is_due(price_change(), store):
            arguments = [host, port, store.label, _new_token(requester)]
            threading.Thread(target=_run_agent, args=arguments, name="sample-agent", daemon=True).start()
    except Refused as refusal:  # What people have changed in the demo must not keep it from starting.
        logger.warning("A sample call was not made. %s", refusal)


def _is_due(earlier: Call | None, store: Server) -> bool:
    """A restart adds nothing to a call that waits or was decided. One that ended without a decision is made again."""
    if not earlier:
        return True
    if earlier.state == Call.State.PENDING:
        # No job has run yet, so a call that the gate is about to end still looks as if it waited.
        return earlier.endpoint != store.endpoint or bool(earlier.expires_at and earlier.expires_at < timezone.now())
    return earlier.state in (Call.State.EXPIRED, Call.State.CANCELLED)


def _new_token(requester: User) -> str:
    """Only a token's hash is stored, so the agent cannot use that of an earlier start."""
    for earlier in requester.tokens.filter(name=AGENT):
        tokens.revoke_token(earlier, None)
    return tokens.create_agent(requester, AGENT)


def _run_agent(host: str, port: int, label: str, token: str) -> None:
    try:
        _wait_until_listening(host, port)
        asyncio.run(_ask_for_new_price(f"http://{host}:{port}/mcp/{label}", token))
    except Exception as error:  # The SDK wraps whatever goes wrong in groups of its own.
        logger.warning("The sample agent could not make its call: %r", error)


def _wait_until_listening(host: str, port: int) -> None:
    deadline = time.monotonic() + START_SECONDS
    while True:
        try:
            socket.create_connection((host, port)).close()
            return
        except ConnectionRefusedError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.1)


async def _ask_for_new_price(address: str, token: str) -> None:
    """The gateway answers at once that the call waits for a person, and keeps the call after the agent has left."""
    async with (
        async_client(headers={"Authorization": f"Bearer {token}"}, timeout=60) as http,
        Client(streamable_http_client(address, http_client=http)) as sayso,
    ):
        await sayso.call_tool("set_price", NEW_PRICE)
