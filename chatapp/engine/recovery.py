"""Picking up the turns and responses that a lost job or a restart left behind."""

from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from chatapp import jobs
from chatapp.calls import notices, rechecks
from chatapp.calls.models import Call
from chatapp.chats.models import Proposal, Response, Turn
from chatapp.engine import restore
from chatapp.engine.response import hosted, store
from chatapp.engine.toolset import Toolset
from chatapp.lib import locks
from chatapp.lib.threads import in_thread
from chatapp.notifications.actions import end_back_off
from chatapp.providers.errors import ModelError
from chatapp.providers.reading import Reading
from chatapp.servers import kept_sessions


@locks.policy()
def after_restart() -> None:
    """Only one process serves a data folder, so whatever was under way when it started has no one working on it."""
    _streaming().update(deadline=timezone.now())
    rechecks.after_restart()
    kept_sessions.expire(kept_sessions.open_sessions().filter(version=""))  # These cannot be resumed.
    restore.confirm_after_absence()
    notices.look_again()
    end_back_off()


def _streaming() -> QuerySet[Response]:
    return Response.objects.filter(state=Response.State.STREAMING)


def turns_to_advance() -> QuerySet[Turn]:
    return Turn.objects.filter(state=Turn.State.RUNNING).exclude(pk__in=_streaming().values("turn"))


def abandoned_responses() -> set[int]:
    """Overdue ones, and those that no job reads. A call that one carried may still run, and keeps its time."""
    overdue = set(_streaming().filter(deadline__lte=timezone.now()).values_list("pk", flat=True))
    carried = Proposal.objects.filter(sent_in=OuterRef("pk"), call__state=Call.State.RUNNING)
    readers = dict(_streaming().exclude(job="").exclude(Exists(carried)).values_list("pk", "job"))
    alive = jobs.still_running(readers.values())
    return overdue | {pk for pk, job in readers.items() if job not in alive}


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
    response = _streaming().filter(pk=response_id).first()
    if not response or not response.turn.model:
        return response, None, False
    return response, Toolset(response.turn, response.turn.model), response.sent_calls.exists()


def give_up(response_id: str) -> None:
    if response := _streaming().filter(pk=response_id).first():
        store.give_up(str(response.turn_id))
