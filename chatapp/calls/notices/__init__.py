"""Who is told what. `notifications` keeps the outbox and knows the ways out."""

import logging
from datetime import timedelta
from uuid import UUID

from django.utils import timezone

from chatapp.calls import states
from chatapp.calls.models import Call
from chatapp.calls.notices import calls, tools
from chatapp.lib import locks
from chatapp.lib.threads import in_thread
from chatapp.notifications import actions
from chatapp.notifications.models import Notice, NoticeEvent
from chatapp.servers.models import Tool

logger = logging.getLogger(__name__)


async def compose_notices() -> None:
    """One event to a transaction, so that a backlog keeps no chat from the database."""
    while await in_thread(_compose_next):
        pass


def _compose_next() -> bool:
    due = NoticeEvent.objects.filter(due_at__lte=timezone.now()).order_by("due_at")
    if not (first := due.first()):
        return False
    with locks.transaction():
        if first.about == NoticeEvent.About.CALL:
            states.lock(UUID(first.subject_id))
        else:
            locks.counters("server", first.subject_id)
        for event in due.filter(pk=first.pk):  # Another worker may have been first.
            if event.about == NoticeEvent.About.CALL:
                actions.outdate_slack_messages(call_id=event.subject_id)
            try:
                with locks.transaction():
                    (calls if event.about == NoticeEvent.About.CALL else tools).compose(event)
            except Exception:  # it must not stand in the way of the others
                logger.exception("Could not compose the notices for %s", event)
                actions.mark_told(event, event.told, until=timezone.now() + timedelta(minutes=5))
    return True


def look_again() -> None:
    """At start, and after a change to people or servers: a call may wait for someone new, or a tool be held."""
    asking = Call.objects.filter(state=Call.State.NEEDS_INPUT, requester__is_service=True)
    stuck = Call.objects.filter(state=Call.State.UNKNOWN).values_list("pk", flat=True)
    waiting = [*stuck, *asking.values_list("pk", flat=True), *calls.maybe_untold()]
    holding = Tool.objects.exclude(offered=None).values_list("server", flat=True)
    open_events = NoticeEvent.objects.filter(about=NoticeEvent.About.SERVER, closed_at=None)
    had_held = open_events.values_list("subject_id", flat=True)
    actions.outdate_slack_messages(due_at__isnull=False)
    if waiting:
        actions.raise_events(NoticeEvent.About.CALL, waiting)
    if servers := {*map(str, holding), *had_held}:
        actions.raise_events(NoticeEvent.About.SERVER, servers)


def is_current(notice: Notice) -> bool:
    """Asked just before a notice goes out, which can be long after it was queued."""
    if notice.event in (Notice.Event.TEST, Notice.Event.UNASKED, Notice.Event.BUDGET):
        return True
    return tools.is_current(notice) if notice.event == Notice.Event.HELD else calls.is_current(notice)
