"""Listing a server ourselves just before calls go to it. Providers cache and reshape their own listings."""

import asyncio
from uuid import UUID

from chatapp.conversations.models import Call
from chatapp.lib.threads import in_thread
from chatapp.servers.actions import check_tools
from chatapp.servers.controls import why_off
from chatapp.servers.failures import ServerError
from chatapp.servers.models import Server
from chatapp.servers.results import Outcome

Findings = dict[UUID, Outcome | None]


async def check(calls: list[Call]) -> Findings:
    """For each call, why it cannot be sent, or None. A tool that has changed is now held, which the gate sees."""
    servers = await in_thread(_servers, calls)
    listings = dict(zip(servers, await asyncio.gather(*map(check_tools, servers.values())), strict=True))
    return {call.pk: _finding(call, listings.get(call.server_id or 0, set())) for call in calls}


def _servers(calls: list[Call]) -> dict[int, Server]:
    """Without those that may not be contacted: the gate ends their calls."""
    found = Server.objects.filter(pk__in=[call.server_id for call in calls]).select_related("owner")
    return {server.pk: server for server in found if not why_off(server)}


def _finding(call: Call, listing: set[str] | ServerError) -> Outcome | None:
    if isinstance(listing, ServerError):
        return Outcome("failed", f"{listing.message} Nothing was sent.", listing.detail, may_pass=True)
    if call.tool not in listing:
        return Outcome("failed", "The server does not offer this tool to this account. Nothing was sent.")
    return None
