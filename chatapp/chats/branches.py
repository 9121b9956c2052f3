"""A chat's turns are a tree. One path through it is in view; the other turns have a `hidden_at`."""

from collections import defaultdict
from collections.abc import Mapping
from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from chatapp.calls.models import Call
from chatapp.calls.models.queries import MAY_HAVE_RUN
from chatapp.chats.models import Conversation, Turn
from chatapp.lib.prepared import Prepared, Remembered
from chatapp.lib.related import prefetch
from chatapp.servers.models import Tool

BATCH = 500
NEWEST = 20


def in_view(conversation: Conversation) -> QuerySet[Turn]:
    """Newest first."""
    return Turn.objects.whole().filter(conversation=conversation, hidden_at=None).order_by("-depth")


def _bare(conversation: Conversation) -> QuerySet[Turn]:
    return in_view(conversation).select_related(None).prefetch_related(None)


@Prepared
def _newest(conversation: Conversation) -> QuerySet[Turn]:
    return _bare(conversation)[:NEWEST]


@Prepared
def _among(conversation: Conversation, pks: list[UUID]) -> QuerySet[Turn]:
    return _bare(conversation).filter(pk__in=pks)


def some_in_view(conversation: Conversation, pks: list[UUID] | None = None) -> list[Turn]:
    """As `in_view`: those with these keys, or else the newest."""
    turns = _newest(conversation) if pks is None else _among(conversation, pks)
    prefetch(turns, *Turn.PARTS)
    return turns


def hide_from(conversation: Conversation, depth: int) -> None:
    conversation.turns.filter(hidden_at=None, depth__gte=depth).update(hidden_at=timezone.now())


def fork_depth(turn: Turn) -> int:
    """From this depth on, the turns in view are hidden if this turn, or a new version of it, takes their place."""
    if not turn.hidden_at:
        return turn.depth
    parents = dict(turn.conversation.turns.exclude(hidden_at=None).values_list("pk", "parent"))
    return turn.depth + 1 - len(_up_from(turn.pk, parents))


def bring_into_view(turn: Turn) -> UUID:
    """With all that led to it, and what followed it when it was last in view. Gives the last of those turns."""
    hidden = turn.conversation.turns.exclude(hidden_at=None).order_by("hidden_at", "created_at")
    parents = dict(hidden.values_list("pk", "parent"))
    last_seen = {parent: pk for pk, parent in parents.items()}
    last = turn.pk
    while last in last_seen:
        last = last_seen[last]
    path = _up_from(last, parents)
    hide_from(turn.conversation, Turn.objects.get(pk=path[-1]).depth)
    for start in range(0, len(path), BATCH):
        Turn.objects.filter(pk__in=path[start : start + BATCH]).update(hidden_at=None)
    return last


def _up_from(pk: UUID, parents: Mapping[UUID, UUID | None]) -> list[UUID]:
    """A hidden turn and its hidden forebears."""
    path = [pk]
    while (parent := parents[path[-1]]) and parent in parents:
        path.append(parent)
    return path


@Prepared
def _at_depths(chat_id: UUID, least: int, most: int) -> QuerySet[Turn, tuple[UUID, UUID | None]]:
    level = Turn.objects.filter(conversation=chat_id, depth__gte=least, depth__lte=most)
    return level.order_by("created_at").values_list("pk", "parent")


def versions(turns: list[Turn]) -> dict[UUID | None, list[UUID]]:
    """By parent: these turns of one chat and their siblings, oldest first."""
    found: dict[UUID | None, list[UUID]] = defaultdict(list)
    if turns:
        depths = [turn.depth for turn in turns]
        for pk, parent in _at_depths(turns[0].conversation_id, min(depths), max(depths)):
            found[parent].append(pk)
    return found


def has_hidden_turns(chat_id: UUID | None) -> bool:
    return bool(chat_id and _a_hidden_turn(chat_id))


@Remembered
def _a_hidden_turn(chat_id: UUID) -> QuerySet[Turn, UUID]:
    return Turn.objects.filter(conversation=chat_id, hidden_at__isnull=False).values_list("pk", flat=True)[:1]


def hidden_writes(chat_id: UUID | None) -> QuerySet[Call]:
    """Calls that ran, or may have, out of view. Only a tool that then claimed to be read-only is taken for harmless."""
    reads = Tool.objects.filter(
        server=OuterRef("server"),
        name=OuterRef("tool"),
        changed_at__lte=OuterRef("created_at"),
        annotations__readOnlyHint=True,
    )
    hidden = Call.objects.filter(MAY_HAVE_RUN, run__chat_id=chat_id, run__turn__hidden_at__isnull=False)
    return hidden.exclude(Exists(reads))


def hidden_writes_by_fork(chat_id: UUID) -> dict[UUID | None, list[Call]]:
    """By the last turn that each call's branch shares with the one in view, or None if they share none."""
    found: dict[UUID | None, list[Call]] = defaultdict(list)
    if calls := list(hidden_writes(chat_id)):
        parents = dict(Turn.objects.filter(conversation=chat_id).exclude(hidden_at=None).values_list("pk", "parent"))
        for call in calls:
            if call.run_id in parents:  # it may have come into view since
                found[parents[_up_from(call.run_id, parents)[-1]]].append(call)
    return found
