"""Sending a direct call: check the tool, claim the call, commit, send it once, store what came back."""

import asyncio
import time
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.db.models import F, QuerySet
from django.utils import timezone

from chatapp.calls import gate, states, unavailable_servers
from chatapp.calls.gate import previews, reading_ahead
from chatapp.calls.models import Call
from chatapp.calls.previews import rechecking
from chatapp.calls.runs import caller_of
from chatapp.calls.sending import delays, lost_sessions, preflight, questions, sql_errors
from chatapp.calls.sending.monitor import CallMonitor
from chatapp.calls.sending.results import keep_result
from chatapp.lib import locks
from chatapp.lib.disk import when_there_is_room
from chatapp.lib.prepared import Prepared
from chatapp.lib.threads import in_thread
from chatapp.lib.urgency import urgent
from chatapp.servers import listings
from chatapp.servers.auth import sign_in
from chatapp.servers.auth.access import Access
from chatapp.servers.controls import why_off
from chatapp.servers.mcp import client, pool
from chatapp.servers.mcp.elicitation import Inquiry, Kind
from chatapp.servers.mcp.errors import ServerError, SignInNeeded
from chatapp.servers.mcp.results import Outcome
from chatapp.servers.mcp.sessions import Session

State = Call.State
BACK_OFF = (1.0, 3.0, 9.0)  # seconds before each further attempt, for a tool that is safe to repeat
LONGEST_WAIT = 30  # a server that asks for more is not tried again
RECENT_LISTING = 5  # seconds
JUST_JUDGED = timedelta(seconds=0.1)  # so lately that it need not be again before its server is listed


@dataclass(frozen=True)
class _Claim:
    call: Call
    send_by: datetime
    seconds: float
    secrets: list[str]
    masks: list[str]
    answers: dict[str, Any] | None = None
    state: str | None = None


@Prepared
def _ready_to_send(pk: UUID, now: datetime) -> QuerySet[Call]:
    return Call.objects.filter(pk=pk).ready_to_send().due(now).select_related("server", "requester", "run")


async def send_call(call_id: str) -> None:
    with urgent():
        await _send(call_id)


async def _send(call_id: str) -> None:
    call, access = await in_thread(_begin, UUID(call_id))
    if not call:
        return
    with closing(CallMonitor(call)) as monitor:
        outcome = await _attempt(call, access, monitor, again=False)
        for least in BACK_OFF:
            if not isinstance(outcome, Outcome) or not outcome.may_pass or outcome.unsent or monitor.is_cancelled:
                break
            seconds = max(least, outcome.wait)
            if seconds > LONGEST_WAIT or not await when_there_is_room(_wait_to_repeat, call, seconds):
                break
            await asyncio.sleep(seconds)
            access = None if monitor.is_cancelled else await in_thread(_access, call, again=True)
            latest = await _attempt(call, access, monitor, again=True)
            if not isinstance(latest, Outcome):
                # A question can be withdrawn, which would hide that an earlier attempt may have run.
                outcome = latest if latest and outcome.state != State.UNKNOWN else outcome
                break
            # A later failure does not show that an earlier attempt did not run.
            in_doubt, note = outcome.state == State.UNKNOWN and latest.state != State.SUCCEEDED, outcome.note
            outcome = replace(latest, unsent=False)
            if in_doubt:
                outcome = replace(outcome, state=State.UNKNOWN, note=note)
        if monitor.is_cancelled and isinstance(outcome, Outcome):
            outcome = replace(outcome, unsent=False)  # its requester wants no further try
    if outcome:
        await when_there_is_room(_store, call, outcome)


async def _attempt(call: Call, access: Access | None, monitor: CallMonitor, *, again: bool) -> Outcome | Inquiry | None:
    """None if the gate did not let it go, or if it waits for a sign-in, for its server or for new approvals."""
    if not access:
        return None
    async with pool.lend(lost_sessions.place_of(call), access) as session:
        began = timezone.now()
        listing: set[str] | ServerError = {call.tool}
        if again or not _was_just_listed(call, session):
            listing = await listings.check_tools(access.server, call.requester, session)
        listed = (began, timezone.now())
        if isinstance(listing, SignInNeeded) and not again and await in_thread(preflight.await_sign_in, call):
            await in_thread(preflight.note_listing, call.run, call.server_label, *listed)
            return None
        finding = preflight.finding(call, listing)
        names = listing if isinstance(listing, set) else set()
        if not finding and not again and not await rechecking.is_still_true(call, (session, names)):
            return None
        if not finding and access.server.keeps_session:
            only_reads = await in_thread(lost_sessions.only_reads, call)
            if await pool.keep(session, only_reads=only_reads):
                await in_thread(lost_sessions.mark, call)
        if not (claim := await in_thread(_claim, call, again, finding, listed)):
            return None
        call.deadline = claim.call.deadline  # it tells this claim from a later one
        if finding:
            return finding
        if not await when_there_is_room(gate.note_claim, [claim.call]):
            return None
        sending = client.call_tool(
            session,
            claim.call.tool,
            claim.call.arguments,
            send_by=claim.send_by,
            seconds=claim.seconds,
            secrets=claim.secrets,
            masks=claim.masks,
            answers=claim.answers,
            state=claim.state,
            on_progress=monitor.note_progress,
        )
        try:
            reply = await monitor.attend(session, sending, claim.secrets, claim.masks)
        except SignInNeeded as refusal:
            if not again and await when_there_is_room(_take_back, call, access, refusal):
                return None
            return Outcome(State.FAILED, f"{refusal.message} The call did not run.")
    if not isinstance(reply, Outcome):
        return reply
    return await sql_errors.recognise_off_the_loop(reply, call.server_id, call.tool, claim.call.arguments)


def _was_just_listed(call: Call, session: Session) -> bool:
    """An agent's calls come in bursts. One that a person approved is always checked against a later listing."""
    is_allowed = call.state == State.APPROVED and call.expires_at is None
    if not call.agent_id or not is_allowed or session.access.server.keeps_session or not session.is_open:
        return False  # A kept session is listed to find out whether the server still has it.
    return call.tool in session.listed and time.monotonic() - session.listed_at <= RECENT_LISTING


def _begin(pk: UUID) -> tuple[Call | None, Access | None]:
    call = _ready_to_send.first(pk, timezone.now())
    if not call or previews.waits_for_rivals(call):
        return None, None
    reading_ahead.of_calls(call)
    is_just_judged = call.approved_at and call.approved_at > timezone.now() - JUST_JUDGED
    if is_just_judged and call.server and call.requester and not why_off(call.server):
        return call, Access.of(call.server, call.requester)
    return call, _access(call, again=False)


@locks.transaction()
def _access(stale: Call, *, again: bool) -> Access | None:
    """Nothing is contacted for a call that the gate would end anyway."""
    call = gate.load(stale.pk)
    gate.review(call)
    if call.server and call.requester and not why_off(call.server) and (again or call.state == stale.state):
        return Access.of(call.server, call.requester)
    return None


@locks.transaction()
def _claim(stale: Call, again: bool, trouble: Outcome | None, listed: tuple[datetime, datetime]) -> _Claim | None:
    call = gate.load(stale.pk)
    send_by = timezone.now() + gate.SEND_WITHIN  # read before the claim, in case this very step is frozen
    caller_of(call.run).note_listing(call.server_label, *listed)
    question = call.last_question
    if again:
        may_go = gate.claim_again(call)
    elif question and not (trouble and previews.needs_recheck(call)):
        may_go = question.answers is not None and not call.waits_for_settling and gate.resume(call)
    elif trouble:
        gate.review(call)
        if call.state in (State.APPROVED, State.NEEDS_INPUT):
            delays.postpone_or_fail(call, trouble)
        return None
    else:
        may_go = gate.claim([call])
    if not may_go:
        return None
    assert call.server
    claim = _Claim(call, send_by, call.server.seconds_per_call, caller_of(call.run).secrets(), call.server.masks)
    if question and question.kind == Kind.PARKED:
        return replace(claim, answers=question.answers, state=question.state["value"])
    return claim


@locks.transaction()
def _take_back(stale: Call, access: Access, refusal: SignInNeeded) -> bool:
    """The server turned the call away for want of a sign-in or a scope, so its approval stands."""
    call = gate.load(stale.pk)
    sign_in.note_refusal(access, call.requester, refusal, of_listing=False)
    if call.state != State.RUNNING or not unavailable_servers.await_sign_in(call.run, access.server):
        return False
    return states.take_back(call)


def _wait_to_repeat(call: Call, seconds: float) -> bool:
    """The call stays running meanwhile, so that Stop or a restart cannot report it as never sent."""
    if not gate.is_repeatable(Call.objects.get(pk=call.pk)):
        return False
    later = F("deadline") + timedelta(seconds=seconds + client.LIST_TIMEOUT)
    return bool(Call.objects.filter(pk=call.pk, state=State.RUNNING).update(deadline=later))


@locks.transaction()
def _store(claimed: Call, outcome: Outcome | Inquiry | None) -> None:
    """It runs twice if the database goes away just after the commit."""
    call = gate.load(claimed.pk)
    if isinstance(outcome, Inquiry):
        is_stored = Call.objects.filter(pk=call.pk).unanswered().exists() and not call.questions.latest("id").is_held
        if not is_stored and not questions.ask(call, outcome):
            outcome = Outcome(State.FAILED, "It was not finished: its server had another question, which was not put.")
    elif outcome and outcome.unsent:
        is_our_claim = call.deadline == claimed.deadline
        if not is_our_claim or (call.state in (State.RUNNING, State.UNKNOWN) and delays.postpone(call, outcome)):
            outcome = None
    elif call.was_restored and call.fingerprint != claimed.fingerprint:
        outcome = None  # The database has forgotten an edit, so this answers other arguments.
    if isinstance(outcome, Outcome):
        if call.state == State.NEEDS_INPUT:
            questions.drop(call, State.CANCELLED, "")  # the server has stopped waiting for the answer
        states.answer(call, outcome.state, outcome.note, outcome.result)
        keep_result(call, outcome)
