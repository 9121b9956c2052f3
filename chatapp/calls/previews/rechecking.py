"""Running a preview again just before its call is sent, so that what was approved is still true."""

from datetime import datetime
from functools import partial
from uuid import UUID

from django.utils import timezone

from chatapp.calls import gate, states
from chatapp.calls.gate import previews
from chatapp.calls.models import Call, Preview
from chatapp.calls.previews import reading, running
from chatapp.calls.sending import delays
from chatapp.lib import locks, rows
from chatapp.lib.disk import when_there_is_room
from chatapp.lib.threads import in_thread
from chatapp.servers.mcp.results import Outcome
from chatapp.servers.mcp.sessions import Session


async def is_still_true(call: Call, listed: tuple[Session, set[str]] | None = None) -> bool:
    """If not, the call waits again, or to be tried again. `listed` is the session that it is about to go in."""
    if not call.has_previews or not await in_thread(previews.needs_recheck, call):
        return True
    get_permit = partial(running.permit_for, call.pk, call.revision)
    began = timezone.now()
    found = await (reading.read_on(*listed, get_permit) if listed else reading.read(get_permit))
    return await when_there_is_room(_compare, call.pk, call.revision, found, began)


@locks.transaction()
def _compare(pk: UUID, revision: int, found: Preview, began: datetime) -> bool:
    call = gate.load(pk)
    approved = call.preview
    if call.revision != revision or not approved or not previews.needs_recheck(call):
        running.audit("call.preview_dropped", call, found)
        return False
    # An error's words can differ each time. Neither error has a hash, so the two count as the same answer.
    is_still_an_error = approved.is_tool_error and found.is_tool_error
    if not found.is_ready and not is_still_an_error:
        running.audit("call.recheck_failed", call, found, revision=revision)
        rows.change(approved, confirmed_at=None, recheck_error=found.text)
        note = f"Its preview could not be checked again, so nothing was sent. {found.note}"
        delays.postpone_or_fail(call, Outcome(Call.State.FAILED, note, may_pass=True, unsent=True))
        return False
    if found.hash != approved.hash:
        if call.state == Call.State.NEEDS_INPUT:
            _withdraw(call, found)
        else:
            _wait_again(call, found)
        return False
    rows.change(approved, confirmed_at=began, recheck_error="")
    running.audit("call.rechecked", call, found, revision=revision)
    return True


def _wait_again(call: Call, found: Preview) -> None:
    """As a new revision, which no earlier vote counts for."""
    rows.change(call, revision=call.revision + 1)
    found.call, found.revision, found.is_change = call, call.revision, True
    rows.insert(found)
    running.audit("call.preview_changed", call, found, revision=call.revision)
    states.move(call, Call.State.PENDING, note=previews.CHANGED)
    gate.review(call)


def _withdraw(call: Call, found: Preview) -> None:
    """Its server has had it once, so it cannot become a call that was never sent."""
    running.audit("call.preview_outdated", call, found, revision=call.revision)
    states.move(call, Call.State.CANCELLED, note="Withdrawn: its preview changed while its server's question waited.")
