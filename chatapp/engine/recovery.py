"""Picking up what a lost job, a restart or the passing of time left behind."""

from collections.abc import Iterable

from django.db.models import Exists, OuterRef
from django.utils import timezone

from chatapp import jobs
from chatapp.calls import notices, states, unavailable_servers
from chatapp.calls.models import Call
from chatapp.calls.review import actions as approvals
from chatapp.calls.sending import answering, lost_sessions, questions
from chatapp.chats import attachments, retention
from chatapp.chats.history import purging
from chatapp.chats.models import Conversation, Proposal, RemoteCopy, Response, Turn
from chatapp.engine import restore
from chatapp.engine.response import hosted, store
from chatapp.engine.toolset import Toolset
from chatapp.hold import notes
from chatapp.lib import locks
from chatapp.lib.threads import in_thread
from chatapp.notifications import delivery
from chatapp.notifications.actions import end_back_off
from chatapp.providers.errors import ModelError
from chatapp.providers.reading import Reading
from chatapp.servers import kept_sessions

SWEEP_SECONDS = 5


@locks.policy()
def after_restart() -> None:
    """Only one process serves a data folder, so whatever was under way when it started has no one working on it."""
    now = timezone.now()
    for call in Call.objects.filter(state=Call.State.NEEDS_INPUT):
        if (question := call.questions.last()) and question.is_held:
            questions.drop(call, Call.State.CANCELLED, "")  # it counts as running, on a connection that is gone
    Response.objects.filter(state=Response.State.STREAMING).update(deadline=now)
    Call.objects.filter(state=Call.State.RUNNING, hosted=False).update(deadline=now)
    kept_sessions.expire(kept_sessions.open_sessions().filter(version=""))  # These cannot be resumed.
    restore.confirm_after_absence()
    notices.look_again()
    end_back_off()


async def sweep(_: str = "") -> None:
    await in_thread(_sweep)
    await lost_sessions.end_sessions()


def _sweep() -> None:
    restore.hold_if_restored()
    notes.note_presence()
    now = timezone.now()
    for call in Call.objects.filter(state=Call.State.RUNNING, deadline__lte=now):
        _time_out(call)
    approvals.review_open_calls(only_overdue=True)
    answering.expire_questions()
    unavailable_servers.review()
    attachments.discard_old_drafts()
    jobs.enqueue("run_builtin_model")  # `apply`, in another process, may have declared one
    streaming = Response.objects.filter(state=Response.State.STREAMING)
    approved = Call.objects.filter(state=Call.State.APPROVED)
    work: dict[str, Iterable[object]] = {
        "recover_response": [*streaming.filter(deadline__lte=now).values_list("pk", flat=True), *_orphaned()],
        "send_call": Call.objects.ready_to_send().due(now).values_list("pk", flat=True),
        "retry_hosted": approved.filter(hosted=True, retry_at__lte=now).values_list("pk", flat=True),
        "advance_turn": Turn.objects.filter(state=Turn.State.RUNNING)
        .exclude(pk__in=streaming.values("turn"))
        .values_list("pk", flat=True),
    }
    for name, subjects in work.items():
        for subject in subjects:
            jobs.enqueue(name, subject)
    if Conversation.objects.unindexed().exists():
        jobs.enqueue("index_chats")
    if purging.due().exists():
        jobs.enqueue("purge_index")
    if retention.expired().exists():
        jobs.enqueue("expire_chats")
    if RemoteCopy.objects.due().exists():
        jobs.enqueue("erase_copies")
    delivery.pick_up()


@locks.transaction()
def _time_out(call: Call) -> None:
    states.refresh(call)
    if call.state == Call.State.RUNNING and call.deadline and call.deadline <= timezone.now():
        states.move(call, Call.State.UNKNOWN, note="Sayso was restarted, or time ran out, before an answer came.")


def _orphaned() -> list[int]:
    """Responses that no job reads any more. A call that one carried may still run, and keeps its time."""
    streaming = Response.objects.filter(state=Response.State.STREAMING).exclude(job="")
    carried = Proposal.objects.filter(sent_in=OuterRef("pk"), call__state=Call.State.RUNNING)
    readers = dict(streaming.exclude(Exists(carried)).values_list("pk", "job"))
    alive = jobs.still_running(readers.values())
    return [pk for pk, job in readers.items() if job not in alive]


async def recover_response(response_id: str) -> None:
    response, toolset, had_calls = await in_thread(_load, response_id)
    if not response:
        return
    reading = Reading(
        id=response.remote_id, error=ModelError("This answer was interrupted by a restart or a fault. Try again.")
    )
    if toolset and had_calls:
        await hosted.ask_what_happened(toolset.model.provider, reading)
    await in_thread(store.close_response, response.pk, toolset, reading, response.text)


def _load(response_id: str) -> tuple[Response | None, Toolset | None, bool]:
    response = Response.objects.filter(pk=response_id, state=Response.State.STREAMING).first()
    if not response or not response.turn.model:
        return response, None, False
    return response, Toolset.of(response.turn, response.turn.model), response.sent_calls.exists()


async def review_open_calls(requester_id: str) -> None:
    await in_thread(approvals.review_open_calls, requester_id)
    if not requester_id:
        await in_thread(unavailable_servers.review)
        await in_thread(notices.look_again)
