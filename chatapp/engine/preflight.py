"""Listing a server ourselves just before calls go to it. Providers cache and reshape their own listings."""

import asyncio
from uuid import UUID

from django.db import transaction

from chatapp.conversations import absences
from chatapp.conversations.models import Call
from chatapp.engine import tracing
from chatapp.lib.threads import in_thread
from chatapp.servers.controls import why_off
from chatapp.servers.failures import ServerError, SignInNeeded
from chatapp.servers.listings import check_tools
from chatapp.servers.results import Outcome

Findings = dict[UUID, Outcome | None]


async def check(calls: list[Call]) -> Findings:
    """For each hosted call of a turn, why it cannot be sent, or None.

    A tool that has changed is now held, which the gate sees, and a token that the server refused is renewed.
    """
    if not calls:
        return {}
    firsts = await in_thread(_one_for_each_server, calls)
    found = await asyncio.gather(
        *(
            tracing.listing(call.turn_id, call.server_label, check_tools(call.server, call.requester))
            for call in firsts
            if call.server
        )
    )
    for call, listing in zip(firsts, found, strict=True):
        if isinstance(listing, SignInNeeded) and await in_thread(await_sign_in, call):
            return {}
    listings = {call.server_id: listing for call, listing in zip(firsts, found, strict=True)}
    return {call.pk: finding(call, listings.get(call.server_id, set())) for call in calls}


def _one_for_each_server(calls: list[Call]) -> list[Call]:
    """Without the servers that may not be contacted: the gate ends their calls."""
    allowed = [call for call in calls if call.server and call.requester and not why_off(call.server)]
    return list({call.server_id: call for call in allowed}.values())


@transaction.atomic
def await_sign_in(stale: Call) -> bool:
    call = Call.objects.get(pk=stale.pk)
    return bool(
        call.state in Call.OPEN and call.turn and call.server and absences.await_sign_in(call.turn, call.server)
    )


def finding(call: Call, listing: set[str] | ServerError) -> Outcome | None:
    if isinstance(listing, ServerError):
        note = f"{listing.message} Nothing was sent."
        return Outcome("failed", note, listing.detail, may_pass=True, wait=listing.wait)
    if call.tool not in listing:
        return Outcome("failed", "The server does not offer this tool to this account. Nothing was sent.")
    return None
