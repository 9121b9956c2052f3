"""Sending a direct call: check the tool, claim the call, commit, send it once, store what came back."""

import asyncio
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from chatapp import live
from chatapp.approvals import gate
from chatapp.conversations import absences, attachments, calls, questions
from chatapp.conversations.models import Call, Turn
from chatapp.engine import preflight, tracing
from chatapp.engine.attending import Attendant
from chatapp.engine.toolset import secrets_of
from chatapp.lib.disk import when_there_is_room
from chatapp.lib.prepared import Prepared
from chatapp.lib.threads import in_thread
from chatapp.live import topics
from chatapp.servers import client, listings, pool, sign_in
from chatapp.servers.access import Access
from chatapp.servers.controls import why_off
from chatapp.servers.failures import SignInNeeded
from chatapp.servers.inquiries import Inquiry, Kind
from chatapp.servers.results import Outcome

State = Call.State
BACK_OFF = (1.0, 3.0, 9.0)  # seconds before each further attempt, for a tool that is safe to repeat
LONGEST_WAIT = 30  # a server that asks for more is not tried again
JUST_JUDGED = timedelta(seconds=0.1)  # so lately that it need not be again before its server is listed


@dataclass(frozen=True)
class _Claim:
    call: Call
    seconds: float
    secrets: list[str]
    masks: list[str]
    answers: dict[str, Any] | None = None
    state: str | None = None


@Prepared
def _ready_to_send(pk: UUID) -> QuerySet[Call]:
    return Call.objects.filter(pk=pk).ready_to_send().select_related("requester")


async def send_call(call_id: str) -> None:
    if not (call := await in_thread(_ready_to_send.first, UUID(call_id))):
        return
    with Attendant(call) as attendant:
        outcome = await _attempt(call, attendant, again=False)
        for least in BACK_OFF:
            if not isinstance(outcome, Outcome) or not outcome.may_pass or attendant.is_cancelled:
                break
            seconds = max(least, outcome.wait)
            if seconds > LONGEST_WAIT or not await in_thread(_wait_to_repeat, call, seconds):
                break
            await asyncio.sleep(seconds)
            latest = None if attendant.is_cancelled else await _attempt(call, attendant, again=True)
            if not isinstance(latest, Outcome):
                # A question can be withdrawn, which would hide that an earlier attempt may have run.
                outcome = latest if latest and outcome.state != State.UNKNOWN else outcome
                break
            # A later failure does not show that an earlier attempt did not run.
            in_doubt = outcome.state == State.UNKNOWN and latest.state != State.SUCCEEDED
            outcome = replace(latest, state=State.UNKNOWN, note=outcome.note) if in_doubt else latest
    await when_there_is_room(_store, call_id, outcome)


async def _attempt(call: Call, attendant: Attendant, *, again: bool) -> Outcome | Inquiry | None:
    """None if the gate did not let it go, or if it waits for a sign-in."""
    if not (access := await in_thread(_access, call, again)):
        return None
    async with pool.lend(call.turn_id, access) as session:
        checking = listings.check_tools(access.server, call.requester, session)
        listing = await tracing.listing(call.turn_id, call.server_label, checking)
        if isinstance(listing, SignInNeeded) and not again and await in_thread(preflight.await_sign_in, call):
            return None
        if not (claim := await in_thread(_claim, call, again)):
            return None
        if finding := preflight.finding(call, listing):
            return finding
        sending = client.call_tool(
            session,
            claim.call.tool,
            claim.call.arguments,
            seconds=claim.seconds,
            secrets=claim.secrets,
            masks=claim.masks,
            answers=claim.answers,
            state=claim.state,
            on_progress=attendant.note_progress,
        )
        try:
            return await attendant.attend(session, sending, claim.secrets, claim.masks)
        except SignInNeeded as refusal:
            if not again and await in_thread(_take_back, call, access, refusal):
                return None
            return Outcome(State.FAILED, f"{refusal.message} The call did not run.")


@transaction.atomic
def _access(stale: Call, again: bool) -> Access | None:
    """Nothing is contacted for a call that the gate would end anyway."""
    call = gate.load(stale.pk)
    if not call.approved_at or call.approved_at < timezone.now() - JUST_JUDGED:
        gate.review(call)
    if call.server and call.requester and not why_off(call.server) and (again or call.state == stale.state):
        return Access.of(call.server, call.requester)
    return None


@transaction.atomic
def _claim(stale: Call, again: bool) -> _Claim | None:
    call = gate.load(stale.pk)
    question = call.questions.last()
    if again:
        may_go = gate.claim_again(call)
    else:
        may_go = question.answers is not None and gate.resume(call) if question else gate.claim([call])
    if not may_go:
        return None
    assert call.server and call.turn
    claim = _Claim(call, call.server.seconds_per_call, secrets_of(call.turn), call.server.masks)
    if question and question.kind == Kind.PARKED:
        return replace(claim, answers=question.answers, state=question.state["value"])
    return claim


@transaction.atomic
def _take_back(stale: Call, access: Access, refusal: SignInNeeded) -> bool:
    """The server turned the call away for want of a sign-in or a scope, so its approval stands."""
    call = Call.objects.get(pk=stale.pk)
    sign_in.note_refusal(access, call.requester, refusal, of_listing=False)
    if call.state != State.RUNNING or not call.turn or not absences.await_sign_in(call.turn, access.server):
        return False
    if call.questions.exists():
        return calls.move(call, State.NEEDS_INPUT, deadline=None)
    return calls.move(call, State.APPROVED, started_at=None, deadline=None, attempts=0)


def _wait_to_repeat(call: Call, seconds: float) -> bool:
    """The call stays running meanwhile, so that Stop or a restart cannot report it as never sent."""
    if not gate.is_repeatable(Call.objects.get(pk=call.pk)):
        return False
    later = F("deadline") + timedelta(seconds=seconds + client.LIST_TIMEOUT)
    return bool(Call.objects.filter(pk=call.pk, state=State.RUNNING).update(deadline=later))


@transaction.atomic
def _store(call_id: str, outcome: Outcome | Inquiry | None) -> None:
    call = Call.objects.get(pk=call_id)
    if isinstance(outcome, Inquiry) and not questions.ask(call, outcome):
        outcome = Outcome(State.FAILED, "It was not finished: its server had another question, which was not put.")
    if isinstance(outcome, Outcome):
        if call.state == State.NEEDS_INPUT:
            questions.drop(call, State.CANCELLED, "")  # the server has stopped waiting for the answer
        calls.answer(call, outcome.state, outcome.note, outcome.result)
        attachments.keep_result(call, outcome)
    if not Turn.objects.filter(pk=call.turn_id, state=Turn.State.RUNNING).exists():  # type: ignore[misc]
        live.publish(topics.turn(call.turn_id), "rest")
