"""Sending a preview's read. What comes back is a `Preview` that is not stored yet, whatever went wrong."""

import asyncio
import json
from collections.abc import Callable

from chatapp.audit.keys import keyed
from chatapp.calls.models import Preview
from chatapp.calls.previews.judging import Permit
from chatapp.calls.previews.requests import name_read
from chatapp.calls.sending import lost_sessions, sql_errors
from chatapp.lib.data import as_object
from chatapp.lib.errors import Refused
from chatapp.lib.masking import Masker
from chatapp.lib.patience import Delays, Patience
from chatapp.lib.threads import in_thread
from chatapp.servers import listings
from chatapp.servers.mcp import client, pool, results
from chatapp.servers.mcp.errors import ServerError, SignInNeeded
from chatapp.servers.mcp.results import Outcome
from chatapp.servers.mcp.sessions import Session

SECONDS: float = 10
NOT_RUN = "The preview was not run."

Permitter = Callable[[], Permit]  # It runs in a database thread, and raises Refused.

_readers: set[asyncio.Task[Preview]] = set()


async def read(get_permit: Permitter) -> Preview:
    """The time limit covers the whole, from the wait for a session on."""
    try:
        permit = await in_thread(get_permit)  # Nothing is contacted for a read that may not be sent.
    except Refused as refusal:
        return _not_run(refusal)
    delays = Delays.current()
    reader = delays.start(_connect_and_read(permit, get_permit))
    _readers.add(reader)
    reader.add_done_callback(_readers.discard)
    try:
        async with Patience(SECONDS, delays):
            await asyncio.wait([reader])
    except TimeoutError:
        return _as_sent(permit, note=f"The server did not answer within {SECONDS:g} seconds.")
    finally:
        if not permit.session_is_used:
            reader.cancel()  # Closing its connection can take seconds, which nobody need wait for.
    return reader.result()


async def _connect_and_read(permit: Permit, get_permit: Permitter) -> Preview:
    async with pool.lend(lost_sessions.place_of(permit.call), permit.access) as session:
        listing = await listings.check_tools(permit.access.server, permit.call.requester, session)
        if isinstance(listing, ServerError):
            return failed(listing.message)
        return await read_on(session, listing, get_permit)


async def read_on(session: Session, listing: set[str], get_permit: Permitter) -> Preview:
    """In a session that has just been listed, so that a tool that has changed is held by now."""
    try:
        permit = await in_thread(get_permit)
    except Refused as refusal:
        return _not_run(refusal)
    call, request, masks = permit.call, permit.request, permit.access.server.masks
    if request.declared.tool not in listing:
        return _not_run(Refused(f"The server no longer offers the tool “{request.declared.tool}”."))
    if await pool.keep(session, only_reads=True) and not call.hosted:
        await in_thread(lost_sessions.mark, call)
    seconds = permit.access.server.seconds_per_call if permit.session_is_used else SECONDS
    try:
        outcome = await client.call_tool(
            session, request.declared.tool, request.arguments, seconds=seconds, secrets=permit.secrets, masks=masks
        )
    except SignInNeeded as refusal:
        return _as_sent(permit, note=refusal.message)
    if not isinstance(outcome, Outcome):
        return _as_sent(permit, note="The server asked a question, which a preview cannot answer.")
    outcome = await sql_errors.recognise_off_the_loop(outcome, call.server_id, request.declared.tool, request.arguments)
    preview = _as_sent(permit, note=outcome.note, text=outcome.result, is_whole=outcome.whole is None)
    if outcome.state == "succeeded":
        answer = results.without_envelope(as_object(session.answer))
        preview.state = Preview.State.READY
        preview.hash = keyed("preview", str(call.pk), request.declared.tool, request.arguments, answer)
        if request.after is not None:
            preview.after = await asyncio.to_thread(Masker(masks).data, request.after)
    return preview


def failed(note: str) -> Preview:
    return Preview(state=Preview.State.FAILED, note=note)


def _not_run(refusal: Refused) -> Preview:
    return failed(f"{NOT_RUN} {refusal}")


def _as_sent(permit: Permit, **fields: object) -> Preview:
    tool, arguments = permit.request.declared.tool, permit.request.arguments
    return Preview(
        state=Preview.State.FAILED,
        tool=tool,
        arguments_json=json.dumps(arguments, ensure_ascii=False),
        read=name_read(tool, arguments),
        is_for_reviewers=permit.is_for_reviewers,
        **fields,
    )
