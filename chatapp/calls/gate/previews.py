"""What the gate needs to know of a call's preview. `calls.previews` runs it."""

from datetime import timedelta

from django.utils import timezone

from chatapp import jobs
from chatapp.calls import states
from chatapp.calls.models import Call, Preview
from chatapp.lib import rows

CHANGED = "Its preview has changed, so earlier approvals no longer count."
CONFIRMED_FOR = timedelta(seconds=60)  # A hosted call waits for the rechecks of those that are sent with it.


def start(call: Call) -> None:
    """Each revision of a waiting call gets one, if its tool has one."""
    declared = call.server.preview_of(call.tool) if call.server else None
    if not declared or call.state != Call.State.PENDING or call.preview:
        return
    rows.insert(Preview(call=call, revision=call.revision, tool=declared.tool))
    rows.change(call, has_previews=True)
    jobs.enqueue("run_preview", call.pk)
    states.announce(call)


def has_changed(call: Call) -> bool:
    """Ever, so that whoever decides must say which revision they saw."""
    return call.has_previews and call.previews.filter(is_change=True).exists()


def needs_recheck(call: Call) -> bool:
    declared = call.server.preview_of(call.tool) if call.server else None
    if not declared or not declared.recheck or call.state != Call.State.APPROVED:
        return False
    return call.preview is not None and call.preview.is_ready


def is_unconfirmed(call: Call) -> bool:
    """A sender rechecks first. This stops one that checked an earlier revision, or has been held up since."""
    if not needs_recheck(call):
        return False
    assert call.preview
    return not call.preview.confirmed_at or call.preview.confirmed_at < timezone.now() - CONFIRMED_FOR
