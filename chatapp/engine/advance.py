"""One step of a turn: ask the model once.

`readiness` sees to its servers, `opening` decides whether there is anything to ask and claims it, `streaming` reads the
answer, and `closing` stores it and puts its calls through the gate. Whatever gives the last of those calls its answer
enqueues the next step.
"""

import logging

from django.db import InterfaceError, OperationalError

from chatapp.conversations.models import Call, Turn
from chatapp.engine import closing, containers, opening, preflight, products, readiness, streaming
from chatapp.lib.threads import in_thread

logger = logging.getLogger(__name__)


async def advance_turn(turn_id: str) -> None:
    try:
        await readiness.prepare(turn_id)
        await containers.prepare(turn_id)
        findings = await preflight.check(await in_thread(_ready_hosted_calls, turn_id))
        with streaming.Stream(turn_id) as stream:
            if request := await in_thread(opening.open_response, turn_id, findings):
                reading = await stream.read(request)
                response, toolset = request.response, request.toolset
                copied = await products.copy(toolset.model.provider, response, reading.items, toolset.scrubber)
                await in_thread(closing.close_response, response.pk, toolset, reading, stream.text, copied)
    except containers.LeftBehind:
        await in_thread(containers.leave, turn_id)
        await advance_turn(turn_id)
    except (OperationalError, InterfaceError):
        raise  # the database is away; the sweep goes on from the rows when it is back
    except Exception:
        logger.exception("turn=%s could not go on", turn_id)
        await in_thread(closing.give_up, turn_id)


def _ready_hosted_calls(turn_id: str) -> list[Call]:
    turn = Turn.objects.filter(pk=turn_id, state=Turn.State.RUNNING).first()
    waiting = list(turn.calls.filter(state__in=Call.OPEN)) if turn and not turn.awaits_sign_in else []
    return waiting if all(call.hosted and call.state == Call.State.APPROVED for call in waiting) else []
