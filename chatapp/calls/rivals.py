"""Calls that could change what a call's preview shows: those of its run at its server, and any with the same read.

If rivals went at once, each recheck would pass before the other had run. So a direct call that is to be rechecked lets
its running and earlier rivals end first. A hosted call cannot wait, since its provider wants all answers at once.
"""

from datetime import datetime, timedelta
from uuid import UUID

from django.db.models import Exists, OuterRef, Q

from chatapp.calls.models import Call, Preview
from chatapp.calls.models.queries import CallQuerySet


def _of(call: Call) -> CallQuerySet:
    is_rival = Q(run=call.run_id)
    if call.preview and call.preview.read:
        is_rival |= _reads(call.preview.read)
    return Call.objects.filter(is_rival, server=call.server_id or 0).exclude(pk=call.pk)


def _reads(read: str) -> Q:
    return Q(Exists(Preview.objects.filter(call=OuterRef("pk"), revision=OuterRef("revision"), read=read)))


def _ready(calls: CallQuerySet) -> CallQuerySet:
    return calls.ready_to_send().filter(retry_at=None)


def go_first(call: Call) -> bool:
    earlier = Q(created_at__lt=call.created_at) | Q(created_at=call.created_at, position__lt=call.position)
    return _of(call).filter(state=Call.State.RUNNING).exists() or _ready(_of(call)).filter(earlier).exists()


def goes_with(call: Call) -> bool:
    """Whether an earlier call with the same read would be sent in the same request as this hosted one."""
    assert call.preview
    earlier = _of(call).filter(run=call.run_id, state=Call.State.APPROVED, position__lt=call.position)
    return earlier.filter(_reads(call.preview.read)).exists()


def ran_since(call: Call, moment: datetime, confirmed_for: timedelta) -> bool:
    """For a call whose recheck began at this moment, when none was running. A rival's own recheck is as recent."""
    assert call.preview
    rechecked = Preview.objects.filter(read=call.preview.read, confirmed_at__gte=moment - 2 * confirmed_for)
    has_run = Q(state=Call.State.RUNNING) | Q(started_at__isnull=False, finished_at__gte=moment)
    sent = _of(call).filter(has_run)
    return sent.filter(run=call.run_id).exists() or sent.filter(pk__in=rechecked.values("call")).exists()


def next_after(call: Call) -> UUID | None:
    """The first that may have waited for this one. The sweep finds any that this misses."""
    return _ready(_of(call)).filter(has_previews=True).values_list("pk", flat=True).first()
