"""The states of a turn."""

from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from chatapp import jobs, live
from chatapp.accounts.models import User
from chatapp.audit.actions import record
from chatapp.calls import unavailable_servers
from chatapp.calls.models import Call, Run, UnavailableServer
from chatapp.calls.states import of_run
from chatapp.chats.models import Conversation, Turn
from chatapp.lib import locks, rows
from chatapp.lib.prepared import Prepared, Remembered
from chatapp.live import topics

_MAY_BE_SENT = {Call.State.APPROVED, Call.State.NEEDS_INPUT}


def move(
    turn: Turn, state: str, actor: User | None = None, layer: str = "", message: str = "", detail: str = ""
) -> None:
    locks.check_requester(turn.conversation.owner_id)
    rows.change(turn, state=state, error_layer=layer, error_message=message, error_detail=detail)
    rows.update(Run, {"pk": turn.run_id}, is_open=turn.is_open)
    record(f"turn.{state}", turn, actor, failure=layer)
    of_chat: dict[str, object] = {"unindexed_at": timezone.now()}
    if state in (Turn.State.DONE, Turn.State.FAILED):
        of_chat["is_unseen"] = True
    if state in (Turn.State.DONE, Turn.State.WAITING) and turn.conversation.naming == Conversation.Naming.WANTED:
        if len(turn.text) > Conversation.SHORT_ENOUGH:
            jobs.enqueue("make_title", turn.conversation_id)
        else:
            of_chat["naming"] = Conversation.Naming.ASKED
    rows.update(Conversation, {"pk": turn.conversation_id}, **of_chat)
    redraw(turn)
    live.publish(topics.user(turn.conversation.owner_id), "sidebar", chat=str(turn.conversation_id))


def interrupt(turn: Turn) -> None:
    """End a restored turn, so that no model is asked until its owner says so."""
    message = "Tools may have run that this answer lacks, as when Sayso is restored from a backup. Try again."
    move(turn, Turn.State.FAILED, layer="model", message=message)


@Remembered
def _with_surroundings(turn_id: UUID) -> QuerySet[Turn]:
    return Turn.objects.filter(pk=turn_id).select_related("conversation__owner", "model__provider", "parent", "run")


def find(turn_id: UUID) -> Turn | None:
    """With all that its next request, or a ruling on one of its calls, needs."""
    return _with_surroundings.first(turn_id)


def find_running(turn_id: UUID) -> Turn | None:
    turn = find(turn_id)
    return turn if turn and turn.state == Turn.State.RUNNING and not turn.by_hand else None


@Prepared
def _ready_to_send(run_id: UUID) -> QuerySet[Call, UUID]:
    return Call.objects.filter(run=run_id, retry_at=None).ready_to_send().values_list("pk", flat=True)[:1]


@Prepared
def _delayed(run_id: UUID) -> QuerySet[Call, UUID]:
    return Call.objects.filter(run=run_id, retry_at__isnull=False).values_list("pk", flat=True)[:1]


def follow_calls(turn_id: UUID) -> None:
    """An open turn waits while it needs a person or a server, and nothing else is under way. Otherwise it goes on."""
    turn = find(turn_id)
    if not turn or not turn.is_open:
        return
    states = set(of_run(turn.pk))
    is_under_way = Call.State.RUNNING in states or bool(states & _MAY_BE_SENT and _ready_to_send(turn.pk))
    state = Turn.State.WAITING if not is_under_way and _has_to_wait(turn, states) else Turn.State.RUNNING
    if turn.by_hand and states.isdisjoint(Call.OPEN):
        state = Turn.State.DONE
    elif turn.state == Turn.State.WAITING and states.isdisjoint(Call.OPEN) and _lapsed_after_restore(turn):
        interrupt(turn)
        return
    if state != turn.state:
        move(turn, state)
    if state == Turn.State.RUNNING and not is_under_way:  # otherwise the call's end leads here again
        jobs.enqueue("advance_turn", turn.pk)


def _lapsed_after_restore(turn: Turn) -> bool:
    """Whether its last open call was a restored one, which has now ended without any person's act."""
    last = turn.calls.order_by("finished_at").defer("result", "parts").last()
    return bool(last and last.was_restored and last.state != Call.State.DENIED and not last.moved_by_requester)


def _has_to_wait(turn: Turn, states: set[str]) -> bool:
    if Call.State.UNKNOWN in states:
        return not states.isdisjoint(Call.OPEN)  # for the settling; with no other call left, the model is told at once
    if Call.State.PENDING in states or (Call.State.NEEDS_INPUT in states and turn.calls.unanswered().exists()):
        return True
    return unavailable_servers.awaits_sign_in(turn.pk) or (not states.isdisjoint(Call.OPEN) and bool(_delayed(turn.pk)))


def add_notice(turn: Turn, notice: str) -> None:
    if notice and notice not in turn.notices:
        turn.notices.append(notice)
        turn.save(update_fields=["notices"])
        announce(turn)


def mark_unindexed(conversation_id: UUID) -> None:
    rows.update(Conversation, {"pk": conversation_id}, unindexed_at=timezone.now())


def announce(turn: Turn) -> None:
    """To open pages, and to search."""
    mark_unindexed(turn.conversation_id)
    redraw(turn)


def redraw(turn: Turn) -> None:
    live.publish(topics.conversation(turn.conversation_id), "turn", turn=str(turn.pk))


def sign_in_waits(turn: Turn | None) -> list[UnavailableServer]:
    if not turn or not turn.is_open:
        return []
    return unavailable_servers.sign_in_waits(turn.pk)
