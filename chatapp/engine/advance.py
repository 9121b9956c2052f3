"""One step of a turn: ask the model once.

In `request`, `readiness` sees to its servers, and `build` decides whether there is anything to ask and claims it. In
`response`, `streaming` reads the answer, and `store` keeps it and puts its calls through the gate.
Whatever gives the last of those calls its answer enqueues the next step.
"""

import logging
from contextlib import closing
from uuid import UUID

from django.db import InterfaceError, OperationalError

from chatapp.calls import gate, states, unavailable_servers
from chatapp.calls.models import Call
from chatapp.calls.sending import preflight
from chatapp.chats import turns
from chatapp.chats.models import Turn
from chatapp.engine.request import build, containers, readiness, refusals
from chatapp.engine.response import generated_files, store, streaming
from chatapp.lib import locks
from chatapp.lib.disk import when_there_is_room
from chatapp.lib.threads import in_thread
from chatapp.lib.urgency import urgent
from chatapp.providers import windows

logger = logging.getLogger(__name__)


async def advance_turn(turn_id: str) -> None:
    try:
        with closing(streaming.Stream(turn_id)) as stream:
            if request := await _open(turn_id):
                if request.sending and not await when_there_is_room(gate.note_claim, request.sending):
                    return
                reading = await stream.read(request)
                await refusals.learn(request.adaptation, request.body, reading)
                response, toolset = request.response, request.toolset
                copied = await generated_files.copy(toolset.model.provider, response, reading.items, toolset.scrubber)
                await when_there_is_room(store.close_response, response.pk, toolset, reading, stream.text, copied)
                stream.note_stored()
    except containers.LeftBehind:
        await in_thread(containers.leave, turn_id)
        await advance_turn(turn_id)
    except (OperationalError, InterfaceError):
        raise  # The job is tried again, for as long as the database is away.
    except Exception:
        logger.exception("turn=%s could not go on", turn_id)
        await in_thread(store.give_up, turn_id)


async def _open(turn_id: str) -> build.Request | None:
    """Most turns need nothing from outside first, and take one transaction."""
    with urgent():
        opened = await in_thread(_open_if_ready, turn_id)
    if isinstance(opened, Turn):
        return await in_thread(_open_prepared, turn_id, await _prepare(opened))
    return opened


def _lock(turn_id: str) -> Turn | None:
    states.lock_run(turn_id)
    return turns.find_running(UUID(turn_id))


@locks.transaction()
def _open_if_ready(turn_id: str) -> build.Request | Turn | None:
    """The turn, if there is something to prepare."""
    if not (turn := _lock(turn_id)):
        return None
    is_first = not turn.parent_id and not build.response_states(turn)
    if build.open_calls(turn) or readiness.find_needs(turn) or containers.must_prepare(turn, is_first=is_first):
        return turn
    return turn if turn.model and windows.can_measure(turn.model) else build.open_response(turn, {})


@locks.transaction()
def _open_prepared(turn_id: str, findings: preflight.Findings) -> build.Request | None:
    turn = _lock(turn_id)
    return build.open_response(turn, findings) if turn else None


async def _prepare(turn: Turn) -> preflight.Findings:
    waiting = await in_thread(build.open_calls, turn)
    is_ready = all(call.hosted and call.state == Call.State.APPROVED for call in waiting)
    if is_ready:  # otherwise the model is not asked yet
        await readiness.prepare(turn)
        if turn.model and not turn.model.provider.is_starting:
            await windows.measure(turn.model)
    await containers.prepare(turn)
    if not (is_ready and waiting) or await in_thread(unavailable_servers.awaits_sign_in, turn.pk):
        return {}
    return await preflight.check(await in_thread(build.open_calls, turn))
