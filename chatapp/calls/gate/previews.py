"""What the gate needs to know of a call's preview. `calls.previews` runs it."""

from datetime import timedelta

from django.utils import timezone

from chatapp import jobs
from chatapp.calls import rivals, states
from chatapp.calls.models import Call, Preview
from chatapp.lib import rows

CHANGED = "Its preview has changed, so earlier approvals no longer count."
OVERTAKEN = (
    "Not sent: another call goes first, and could change what this one's preview showed. "
    "If this call is still needed, ask for it again."
)
CONFIRMED_FOR = timedelta(seconds=60)  # A hosted call waits for the rechecks of those that are sent with it.


def start(call: Call) -> None:
    """Each revision of a waiting call gets one, if its tool has one."""
    declared = call.declared_preview
    if not declared or call.state != Call.State.PENDING or call.preview:
        return
    is_unseen = call.is_edited and not call.decisions.filter(revision=call.revision).exists()  # An edit's vote follows.
    rows.insert(Preview(call=call, revision=call.revision, tool=declared.tool, is_unseen=is_unseen))
    rows.change(call, has_previews=True)
    jobs.enqueue("run_preview", call.pk)
    states.announce(call)


def has_changed(call: Call) -> bool:
    """Ever, so that whoever decides must say which revision they saw."""
    return call.has_previews and call.previews.filter(is_change=True).exists()


def needs_recheck(call: Call) -> bool:
    """Also after its server's question, unless the server has held on to the call meanwhile."""
    declared = call.declared_preview
    if not declared or not declared.recheck or not call.preview:
        return False
    if not call.preview.was_answered:
        return False
    if call.state == Call.State.NEEDS_INPUT:
        return call.last_question is not None and not call.last_question.is_held
    return call.state == Call.State.APPROVED


def waits_for_rivals(call: Call) -> bool:
    return not call.hosted and needs_recheck(call) and rivals.go_first(call)


def is_unconfirmed(call: Call) -> bool:
    """A sender rechecks first. This stops one that checked an earlier revision, was held up, or was overtaken."""
    if not needs_recheck(call):
        return False
    assert call.preview
    confirmed_at = call.preview.confirmed_at
    if not confirmed_at or confirmed_at < timezone.now() - CONFIRMED_FOR:
        return True
    return not call.hosted and rivals.ran_since(call, confirmed_at, CONFIRMED_FOR)


def is_overtaken(call: Call) -> bool:
    """Whether a hosted call was rechecked, but a call with the same read may yet change what the recheck saw."""
    if not call.hosted or not needs_recheck(call) or is_unconfirmed(call):
        return False
    assert call.preview and call.preview.confirmed_at
    return rivals.goes_with(call) or rivals.ran_since(call, call.preview.confirmed_at, CONFIRMED_FOR)
