"""The preview of a call that has begun to wait, or was edited."""

from functools import partial
from uuid import UUID

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from chatapp import jobs
from chatapp.accounts import limits
from chatapp.accounts.models import User
from chatapp.audit.actions import record
from chatapp.calls import gate, states
from chatapp.calls.gate import reading_ahead
from chatapp.calls.gate.votes import may_vote
from chatapp.calls.models import Call, Preview
from chatapp.calls.previews import judging, reading, requests
from chatapp.lib import locks, rows
from chatapp.lib.disk import when_there_is_room
from chatapp.lib.errors import Conflict, Forbidden, Refused
from chatapp.lib.threads import in_thread

_NOT_WAITING = "The call had stopped waiting, or had changed."


def calls_with_loading_previews() -> QuerySet[Call]:
    return Call.objects.filter(pk__in=Preview.objects.filter(state=Preview.State.LOADING).values("call"))


async def run_preview(call_id: str) -> None:
    """A job."""
    pk = UUID(call_id)
    for revision in await in_thread(_loading_revisions, pk):
        found = await reading.read(partial(permit_for, pk, revision))
        await when_there_is_room(_store, pk, revision, found)


def give_up(call_id: str) -> None:
    for revision in _loading_revisions(UUID(call_id)):
        _store(UUID(call_id), revision, reading.failed(jobs.FAULT))


def _loading_revisions(pk: UUID) -> list[int]:
    return list(Preview.objects.filter(call=pk, state=Preview.State.LOADING).values_list("revision", flat=True))


def permit_for(pk: UUID, revision: int) -> judging.Permit:
    """By today's declaration and rules, for a call that the gate still lets wait. Raises Refused."""
    call = Call.objects.select_related("server", "requester", "run").get(pk=pk)
    if not call.server or not call.requester or not _waits_at(call, revision):
        raise Refused(_NOT_WAITING)
    if not (declared := call.declared_preview):
        raise Refused("An admin has removed it.")
    request = requests.request_for(call, declared)
    reading_ahead.of_calls(call)
    reading_ahead.of_arguments(call.server_id, declared.tool, request.arguments)
    with locks.transaction():
        call = gate.load(pk)
        gate.review(call)
        try:
            if not call.server or not _waits_at(call, revision):
                raise Refused(_NOT_WAITING)
            if call.declared_preview != declared:
                raise Refused("An admin has just changed it.")
            return judging.permit(call, request)
        except Refused as error:
            refusal = error  # What the gate has done to the call must be committed.
    raise refusal


def _waits_at(call: Call, revision: int) -> bool:
    return call.state in (*Call.UNSENT, Call.State.NEEDS_INPUT) and call.revision == revision


@locks.transaction()
def _store(pk: UUID, revision: int, found: Preview) -> None:
    call = gate.load(pk)
    waiting = call.preview_at(revision)
    if not waiting or not waiting.is_loading:
        audit("call.preview_dropped", call, found)  # The job ran twice.
        return
    found.pk, found.call, found.revision, found.tool = waiting.pk, call, revision, found.tool or waiting.tool
    if waiting.is_unseen and call.decisions.filter(revision=revision, is_edit=True).exists():
        _compare_with_what_its_editor_saw(call, found)
    found.save()
    audit("call.previewed", call, found, revision=revision)
    states.announce(call)
    gate.review(call)


def _compare_with_what_its_editor_saw(call: Call, found: Preview) -> None:
    """An edit is also an approval. That stands only if the preview has nothing new to say."""
    seen = call.preview_at(found.revision - 1)
    if not seen or (seen.state, seen.is_tool_error, seen.read) != (found.state, found.is_tool_error, found.read):
        found.is_unseen = True
    elif found.is_ready and call.declared_preview and call.declared_preview.recheck:
        found.is_unseen = found.is_change = found.hash != seen.hash


def audit(action: str, call: Call, preview: Preview, **facts: object) -> None:
    record(action, call, None, state=preview.state, read=preview.read or None, hash=preview.hash or None, **facts)


@locks.transaction()
def try_again(stale: Call, user: User) -> None:
    call = gate.load(stale.pk)
    if not may_vote(call, user):
        raise Forbidden(_("This call is not yours to decide."))
    preview = call.preview
    if call.state != Call.State.PENDING or not preview or preview.is_ready:
        raise Conflict(_("Only a failed preview of a waiting call can be tried again."))
    if preview.is_loading:
        return
    limits.spend(limits.messages(user))
    rows.change(preview, state=Preview.State.LOADING, note="", text="", arguments_json="")
    record("call.preview_asked", call, user, revision=call.revision)
    jobs.enqueue("run_preview", call.pk)
    states.announce(call)
