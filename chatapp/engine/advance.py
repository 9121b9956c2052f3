"""One step of a turn: ask the model once.

`opening` decides whether there is anything to ask and claims it, `streaming` reads the answer, and `closing` stores it
and puts its calls through the gate. Whatever gives the last of those calls its answer enqueues the next step.
"""

import asyncio
import logging

from chatapp.conversations.models import Call, Turn
from chatapp.engine import closing, opening, preflight, streaming
from chatapp.engine.toolset import servers_of
from chatapp.lib.threads import in_thread
from chatapp.servers.actions import refresh_tools
from chatapp.servers.controls import why_off
from chatapp.servers.models import Server

logger = logging.getLogger(__name__)


async def advance_turn(turn_id: str) -> None:
    try:
        await asyncio.gather(*map(refresh_tools, await in_thread(_unlisted_servers, turn_id)))
        findings = await preflight.check(await in_thread(_ready_hosted_calls, turn_id))
        with streaming.Stream(turn_id) as stream:
            if request := await in_thread(opening.open_response, turn_id, findings):
                reading = await stream.read(request)
                await in_thread(closing.close_response, request.response.pk, request.toolset, reading, stream.text)
    except Exception:
        logger.exception("turn=%s could not go on", turn_id)
        await in_thread(closing.give_up, turn_id)


def _unlisted_servers(turn_id: str) -> list[Server]:
    """Tried once per turn, so that a dead server does not hold up each step."""
    turn = Turn.objects.filter(pk=turn_id, state=Turn.State.RUNNING, responses=None, notices=[]).first()
    if not turn or not turn.model or turn.model.provider.is_starting:
        return []
    return [server for server in servers_of(turn) if not server.listed_at and not why_off(server)]


def _ready_hosted_calls(turn_id: str) -> list[Call]:
    waiting = list(Call.objects.filter(turn__pk=turn_id, turn__state=Turn.State.RUNNING, state__in=Call.OPEN))
    return waiting if all(call.hosted and call.state == Call.State.APPROVED for call in waiting) else []
