"""Listing a server ourselves just before calls go to it. Providers cache and reshape their own listings."""

import asyncio
from collections.abc import Awaitable
from datetime import datetime
from typing import TypeVar
from uuid import UUID

from django.utils import timezone

from chatapp.calls import gate, states, unavailable_servers
from chatapp.calls.gate import reading_ahead
from chatapp.calls.models import Call, Run
from chatapp.calls.previews import rechecking
from chatapp.calls.runs import caller_of
from chatapp.calls.sending import delays
from chatapp.lib import locks
from chatapp.lib.threads import in_thread
from chatapp.servers.controls import why_off
from chatapp.servers.listings import check_tools
from chatapp.servers.mcp.errors import ServerError, SignInNeeded
from chatapp.servers.mcp.results import Outcome

T = TypeVar("T")
Findings = dict[UUID, Outcome | None]


async def check(calls: list[Call]) -> Findings:
    """For each hosted call of a run, why it cannot be sent, or None. One that waits again is left out.

    A tool that has changed is now held, which the gate sees, and a token that the server refused is renewed.
    """
    await in_thread(reading_ahead.of_calls, *calls)
    firsts = await in_thread(_one_for_each_server, calls)
    found = await asyncio.gather(
        *(
            time_listing(call.run, call.server_label, check_tools(call.server, call.requester))
            for call in firsts
            if call.server
        )
    )
    for call, listing in zip(firsts, found, strict=True):
        if isinstance(listing, SignInNeeded) and await in_thread(await_sign_in, call):
            return {}
    listings = {call.server_id: listing for call, listing in zip(firsts, found, strict=True)}
    findings = {call.pk: finding(call, listings.get(call.server_id, set())) for call in calls}
    if any(findings.values()):
        return findings  # They go together, so none goes now.
    are_true = await asyncio.gather(*map(rechecking.is_still_true, calls))
    return {call.pk: None for call, is_true in zip(calls, are_true, strict=True) if is_true}


async def time_listing(run: Run, label: str, listing: Awaitable[T]) -> T:
    """Await a listing of a server's tools, and tell the run how long it waited."""
    began = timezone.now()
    try:
        return await listing
    finally:
        await in_thread(note_listing, run, label, began, timezone.now())


@locks.transaction()
def note_listing(run: Run, label: str, began: datetime, ended: datetime) -> None:
    locks.requester(run.requester_id)
    caller_of(run).note_listing(label, began, ended)


async def retry_hosted(call_id: str) -> None:
    """A job. The run of a delayed hosted call goes on, and passes the gate, only once its server answers."""
    await in_thread(reading_ahead.of_stored, UUID(call_id))
    if call := await in_thread(_review_if_due, UUID(call_id)):
        findings = await check([call])
        await in_thread(_note_retry, call, findings.get(call.pk))


@locks.transaction()
def _review_if_due(pk: UUID) -> Call | None:
    call = gate.load(pk)
    if not call.retry_at or call.retry_at > timezone.now():
        return None
    gate.review(call)
    return call if call.state == Call.State.APPROVED else None


@locks.transaction()
def _note_retry(due: Call, trouble: Outcome | None) -> None:
    call = gate.load(due.pk)
    gate.review(call)
    if call.state != Call.State.APPROVED or call.retry_at != due.retry_at:  # Its recheck has put it off again.
        return
    if trouble:
        delays.postpone_or_fail(call, trouble)
    elif Call.objects.filter(pk=call.pk).exclude(retry_at=None).update(retry_at=None):
        states.follow(call, call.state)  # Its server answers again.


def _one_for_each_server(calls: list[Call]) -> list[Call]:
    """Without the servers that may not be contacted: the gate ends their calls."""
    allowed = [call for call in calls if call.server and call.requester and not why_off(call.server)]
    return list({call.server_id: call for call in allowed}.values())


@locks.transaction()
def await_sign_in(stale: Call) -> bool:
    call = gate.load(stale.pk)
    return bool(call.state in Call.OPEN and call.server and unavailable_servers.await_sign_in(call.run, call.server))


def finding(call: Call, listing: set[str] | ServerError) -> Outcome | None:
    if isinstance(listing, ServerError):
        note, may_pass = f"{listing.message} Nothing was sent.", listing.may_pass or not listing.did_not_run
        return Outcome("failed", note, listing.detail, may_pass=may_pass, wait=listing.wait, unsent=True)
    if not listing:  # as a gateway does while it starts
        return Outcome("failed", "The server lists no tools. Nothing was sent.", may_pass=True, unsent=True)
    if call.tool not in listing:
        return Outcome("failed", "The server does not offer this tool to this account. Nothing was sent.")
    return None
