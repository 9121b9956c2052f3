"""Calls that go on waiting after their turn has ended, so that their chat can go on.

The model's one answer to such a call is that it is pending. How it ended goes with a later message, as a `ToldOutcome`.
Those belong to their turns, so each branch hears of an outcome once.
"""

from collections import defaultdict
from uuid import UUID

from django.db.models import Q
from django.utils.translation import gettext as _

from chatapp import live
from chatapp.audit.actions import record
from chatapp.calls import states
from chatapp.calls.models import Call, Run, UnavailableServer
from chatapp.calls.models.queries import CallQuerySet
from chatapp.chats import turns
from chatapp.chats.models import Conversation, Proposal, Response, ToldOutcome, Turn
from chatapp.lib import rows
from chatapp.lib.errors import Conflict
from chatapp.live import topics
from chatapp.notifications.actions import raise_events
from chatapp.notifications.models import NoticeEvent


def keep(conversation: Conversation) -> None:
    """If calls wait, end the last turn but not its direct calls. The conversation must be fresh."""
    turn = conversation.head
    if not turn or turn.state not in (Turn.State.WAITING, Turn.State.FAILED):
        return
    waiting = list(turn.calls.filter(state__in=Call.OPEN))
    if not waiting:
        return
    direct = [call for call in waiting if not call.hosted]
    if not direct:
        raise Conflict(
            _(
                "The message was not sent. A hosted call cannot be kept waiting, since its provider runs it as part "
                "of its own turn. Wait for it, or withdraw it."
            )
        )
    rows.change(conversation, has_kept_calls=True)
    Proposal.objects.filter(call__in=direct).update(is_kept=True)
    for call in direct:
        record("call.kept", call, conversation.owner)
    turns.move(turn, Turn.State.DONE, conversation.owner)
    rows.update(Run, {"pk": turn.run_id}, is_open=True)
    for call in waiting:
        if call.hosted:
            note = "Withdrawn by a new message: a hosted call cannot be kept waiting."
            states.move(call, Call.State.CANCELLED, conversation.owner, note=note)
    follow(turn)


def follow(turn: Turn) -> None:
    """For a turn that has ended, when one of its calls or waits has changed."""
    proposals = list(Proposal.objects.filter(response__turn=turn, is_kept=True))
    if not proposals:
        return
    still_open = [each.call for each in proposals if each.call.state in Call.OPEN]
    waits = UnavailableServer.objects.filter(run=turn.run_id, is_waiting=True)
    waits.exclude(server__in=[call.server_id for call in still_open if call.server_id]).delete()
    if not still_open:
        rows.update(Run, {"pk": turn.run_id}, is_open=False)
    for proposal in proposals:
        _announce(proposal, turn)
    later = Call.objects.unsent().filter(run__chat_id=turn.conversation_id, run__turn__depth__gt=turn.depth)
    for call in later.filter(tool__in=[each.call.tool for each in proposals]):
        states.announce(call)  # Its card shows these.


def _announce(proposal: Proposal, turn: Turn) -> None:
    """Nobody may be looking at the chat when a kept call ends, or comes to need its requester."""
    call, before, news = proposal.call, proposal.announced_state, _news_of(proposal.call)
    if news == before:
        return
    rows.change(proposal, announced_state=news)
    if Proposal.ASKING in (before, news):
        asking = in_view(turn.conversation).filter(proposal__announced_state=Proposal.ASKING)
        rows.update(Conversation, {"pk": turn.conversation_id}, has_asking_call=asking.exists())
        _redraw_link(turn)
    if news == Proposal.ASKING:
        states.announce(call)
        raise_events(NoticeEvent.About.CALL, [call.pk])  # `announce` raises none for a call that a rule allowed
        mark_unseen(turn)
    elif news and not call.moved_by_requester:
        mark_unseen(turn)


def _news_of(call: Call) -> str:
    if call.state not in Call.OPEN:
        return call.state
    this = Call.objects.filter(pk=call.pk)
    return Proposal.ASKING if this.unanswered().exists() or this.awaiting_sign_in().exists() else ""


def mark_unseen(turn: Turn) -> None:
    rows.update(Conversation, {"pk": turn.conversation_id}, is_unseen=True)
    _redraw_link(turn)


def _redraw_link(turn: Turn) -> None:
    live.publish(topics.user(turn.conversation.owner_id), "sidebar", chat=str(turn.conversation_id))


def open_turns(conversation: Conversation, from_depth: int = 0) -> list[Turn]:
    """The turns in view whose kept calls have yet to end."""
    if not conversation.has_kept_calls:
        return []
    ended = conversation.turns.filter(hidden_at=None, state=Turn.State.DONE)
    return list(ended.filter(run__is_open=True, depth__gte=from_depth))


def in_view(conversation: Conversation) -> CallQuerySet:
    if not conversation.has_kept_calls:
        return Call.objects.none()
    return Call.objects.filter(run__chat_id=conversation.pk, run__turn__hidden_at=None, proposal__is_kept=True)


def untold(conversation: Conversation, last: Turn) -> list[Call]:
    """Those from before this turn whose present outcome has gone with no message up to its own. Some have none yet."""
    if not conversation.has_kept_calls:
        return []
    outcomes = ToldOutcome.objects.filter(
        turn__conversation=conversation.pk, turn__hidden_at=None, turn__depth__lte=last.depth
    )
    told = {outcome.key for outcome in outcomes}
    earlier = in_view(conversation).filter(run__turn__depth__lt=last.depth)
    return [call for call in earlier if ToldOutcome.of(call).key not in told]


def tell_with(turn: Turn) -> None:
    """Have a new message carry the outcomes that its branch has not heard of."""
    ended = [call for call in untold(turn.conversation, turn) if call.state not in Call.OPEN]
    for call in ended:
        outcome = ToldOutcome.of(call)
        outcome.turn = turn
        rows.insert(outcome)


def told_by_turn(conversation: Conversation) -> dict[UUID, list[ToldOutcome]]:
    found = defaultdict(list)
    if conversation.has_kept_calls:
        for outcome in ToldOutcome.objects.filter(turn__conversation=conversation.pk).select_related("call"):
            found[outcome.turn_id].append(outcome)
    return found


def identical_to(call: Call, turn: Turn) -> Call | None:
    """The kept call that this proposal joins. The model knows only the arguments that it gave, not a person's edit."""
    for kept in untold(turn.conversation, turn):
        if call.fingerprint in (kept.fingerprint, kept.fingerprint_of(kept.proposed)):
            return kept
    return None


def count_joins(turn: Turn) -> int:
    """They count towards a turn's limit on calls, or a model could ask for ever."""
    if not turn.conversation.has_kept_calls:
        return 0
    return sum(map(len, Response.objects.filter(turn=turn).values_list("joins", flat=True)))


def of_same_tool(call: Call, turn: Turn) -> list[Call]:
    """The kept calls of its tool whose outcome the model lacked when it proposed this call. "Unknown" is none."""
    if not turn.conversation.has_kept_calls:
        return []
    lacking = Q(pk__in=[kept.pk for kept in untold(turn.conversation, turn)]) | Q(state=Call.State.UNKNOWN)
    earlier = in_view(turn.conversation).filter(lacking, run__turn__depth__lt=turn.depth)
    return list(earlier.filter(endpoint=call.endpoint, tool=call.tool))


def shown_with(call: Call) -> list[Call]:
    """The same, for showing a call. One that has any also has a note, so most calls need no query."""
    if call.state not in Call.UNSENT or not call.note or call.origin != Run.Kind.CHAT:
        return []
    turn = turns.find(call.run_id)
    return of_same_tool(call, turn) if turn else []
