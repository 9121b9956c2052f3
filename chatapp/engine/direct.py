"""Sending a direct call: claim it, commit, send it once, store what came back."""

from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.db import transaction

from chatapp.approvals import gate
from chatapp.conversations import calls
from chatapp.conversations.models import Call
from chatapp.lib.threads import in_thread
from chatapp.servers import client
from chatapp.servers.models import Server
from chatapp.servers.results import Outcome


@dataclass(frozen=True)
class _Claim:
    call: Call
    server: Server
    schema: dict[str, Any]
    allow_private: bool


async def send_call(call_id: str) -> None:
    if claim := await in_thread(_claim, call_id):
        outcome = await client.call_tool(
            claim.server,
            claim.call.tool,
            claim.call.arguments,
            schema=claim.schema,
            allow_private=claim.allow_private,
            seconds=settings.CALL_TIMEOUT,
        )
        await in_thread(_store, call_id, outcome)


@transaction.atomic
def _claim(call_id: str) -> _Claim | None:
    call = Call.objects.filter(pk=call_id, state=Call.State.APPROVED, hosted=False).first()
    if not call or not gate.claim([call]):
        return None
    assert call.server
    tool = call.server.tools.filter(name=call.tool).first()
    return _Claim(call, call.server, tool.input_schema if tool else {}, call.server.may_be_private)


@transaction.atomic
def _store(call_id: str, outcome: Outcome) -> None:
    calls.move(Call.objects.get(pk=call_id), outcome.state, note=outcome.note, result=outcome.result)
