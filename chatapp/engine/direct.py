"""Sending a direct call: check the tool, claim the call, commit, send it once, store what came back."""

import asyncio
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import F

from chatapp.approvals import gate
from chatapp.conversations import calls
from chatapp.conversations.models import Call
from chatapp.engine import preflight
from chatapp.engine.toolset import secrets_of, servers_of
from chatapp.lib.threads import in_thread
from chatapp.servers import client
from chatapp.servers.models import Server
from chatapp.servers.results import Outcome

State = Call.State
BACK_OFF = (1.0, 3.0, 9.0)  # seconds before each further attempt, for a tool that is safe to repeat


@dataclass(frozen=True)
class _Claim:
    call: Call
    server: Server
    schema: dict[str, Any]
    allow_private: bool
    secrets: list[str]
    masks: list[str]


async def send_call(call_id: str) -> None:
    call = await in_thread(Call.objects.filter(pk=call_id, state=State.APPROVED, hosted=False).first)
    outcome = call and await _attempt(call, again=False)
    if not call or not outcome:
        return
    for seconds in BACK_OFF:
        if not outcome.may_pass or not await in_thread(_wait_to_repeat, call, seconds):
            break
        await asyncio.sleep(seconds)
        if not (latest := await _attempt(call, again=True)):
            break
        # A later failure does not show that an earlier attempt did not run.
        in_doubt = outcome.state == State.UNKNOWN and latest.state != State.SUCCEEDED
        outcome = replace(latest, state=State.UNKNOWN, note=outcome.note) if in_doubt else latest
    await in_thread(_store, call_id, outcome)


async def _attempt(call: Call, *, again: bool) -> Outcome | None:
    """None if the gate did not let it go."""
    finding = (await preflight.check([call]))[call.pk]
    if not (claim := await in_thread(_claim, call, again)):
        return None
    return finding or await client.call_tool(
        claim.server,
        claim.call.tool,
        claim.call.arguments,
        schema=claim.schema,
        allow_private=claim.allow_private,
        seconds=settings.CALL_TIMEOUT,
        secrets=claim.secrets,
        masks=claim.masks,
    )


@transaction.atomic
def _claim(stale: Call, again: bool) -> _Claim | None:
    call = Call.objects.get(pk=stale.pk)
    if not (gate.claim_again(call) if again else gate.claim([call])):
        return None
    server, turn = call.server, call.turn
    assert server and turn
    schema = server.tools.get(name=call.tool).input_schema
    return _Claim(call, server, schema, server.may_be_private, secrets_of(turn.model, servers_of(turn)), server.masks)


def _wait_to_repeat(call: Call, seconds: float) -> bool:
    """The call stays running meanwhile, so that Stop or a restart cannot report it as never sent."""
    if not gate.is_repeatable(Call.objects.get(pk=call.pk)):
        return False
    later = F("deadline") + timedelta(seconds=seconds + client.LIST_TIMEOUT)
    return bool(Call.objects.filter(pk=call.pk, state=State.RUNNING).update(deadline=later))


@transaction.atomic
def _store(call_id: str, outcome: Outcome) -> None:
    calls.answer(Call.objects.get(pk=call_id), outcome.state, outcome.note, outcome.result)
