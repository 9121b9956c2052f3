"""Lists of chats: the sidebar, and the page of all of them."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime
from functools import cache, lru_cache, partial
from operator import itemgetter
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import QuerySet
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.formats import date_format
from django.utils.safestring import mark_safe
from django.utils.translation import get_language
from django.utils.translation import gettext as _

from chatapp.accounts.models import User
from chatapp.chats.models import Conversation, Turn
from chatapp.chats.models.chats import ConversationQuerySet
from chatapp.lib.prepared import Prepared

AT_A_TIME = 40
MOST_IN_SIDEBAR = 400


class Row(NamedTuple):
    pk: UUID
    title: str
    heading: str  # empty if it is that of the row above
    is_current: bool
    is_waiting: bool
    is_unseen: bool


Listed = tuple[UUID, str, datetime, bool, bool, str | None]  # see `_listed`


def period(day: date, today: date) -> str:
    age = (today - day).days
    if age <= 1:
        return _("Yesterday") if age == 1 else _("Today")
    if age <= 30:
        return _("Previous 7 days") if age <= 7 else _("Previous 30 days")
    return date_format(day, "YEAR_MONTH_FORMAT")


def _rows(chats: Iterable[Listed], current: UUID | None, *, are_pinned: bool = False) -> list[Row]:
    zone = timezone.get_current_timezone()
    period_of = cache(partial(period, today=timezone.localdate(timezone=zone)))
    rows, last = [], ""
    for pk, title, updated_at, is_unseen, has_asking_call, state in chats:
        heading = _("Pinned") if are_pinned else period_of(updated_at.astimezone(zone).date())
        is_waiting = has_asking_call or state == Turn.State.WAITING
        rows.append(Row(pk, title, "" if heading == last else heading, pk == current, is_waiting, is_unseen))
        last = heading
    return rows


def _links(rows: list[Row]) -> str:
    language = get_language()
    return mark_safe("".join(_link(row, language) for row in rows))


@lru_cache(maxsize=5_000)
def _link(row: Row, _language: str) -> str:
    """Each answer redraws its owner's list three times, and changes one row."""
    return render_to_string("history/link.html", {"row": row})


def light(chats: ConversationQuerySet) -> ConversationQuerySet:
    """With no more than a row shows."""
    shown = ("title", "updated_at", "is_pinned", "is_archived", "is_unseen", "has_asking_call")
    return chats.select_related(None).select_related("head", "owner").only(*shown, "owner__username", "head__state")


def _listed(user: User) -> QuerySet[Conversation, Listed]:
    chats = Conversation.objects.visible_to(user).filter(is_archived=False)
    return chats.values_list("pk", "title", "updated_at", "is_unseen", "has_asking_call", "head__state")


@Prepared
def _pinned(user: User) -> QuerySet[Conversation, Listed]:
    return _listed(user).filter(is_pinned=True)


@Prepared
def _newest(user: User) -> QuerySet[Conversation, Listed]:
    return _listed(user).filter(is_pinned=False)[: AT_A_TIME + 1]


@dataclass(frozen=True)
class FirstChats:
    """Those that the sidebar shows before it is scrolled."""

    pinned: list[Listed]
    newest: list[Listed]  # with one more than is shown, if there is one

    def with_fresh(self, chat: Conversation) -> "FirstChats | None":
        """After a turn of this chat began or moved. None if that could have changed which chats are listed."""
        if chat.is_archived or not any(each[0] == chat.pk for each in (self.pinned if chat.is_pinned else self.newest)):
            return None
        state = chat.head.state if chat.head else None
        fresh: Listed = (chat.pk, chat.title, chat.updated_at, chat.is_unseen, chat.has_asking_call, state)
        lists = ([fresh if each[0] == chat.pk else each for each in chats] for chats in (self.pinned, self.newest))
        return FirstChats(*(sorted(chats, key=itemgetter(2), reverse=True) for chats in lists))

    def sidebar(self, conversation: Conversation | None) -> dict[str, Any]:
        current = conversation.pk if conversation else None
        rows = _rows(self.pinned, current, are_pinned=True) + _rows(self.newest[:AT_A_TIME], current)
        return {"links": _links(rows), "has_more": len(self.newest) > AT_A_TIME, "conversation": conversation}


def read(user: User) -> FirstChats:
    return FirstChats(_pinned(user), _newest(user))


def sidebar(user: User, conversation: Conversation | None) -> dict[str, Any]:
    return read(user).sidebar(conversation)


def older(user: User, pages: int, current_id: str) -> dict[str, Any]:
    """All that the sidebar shows below its first chats. It is asked for whole, since any change shifts every row."""
    end = min(AT_A_TIME * (pages + 1), MOST_IN_SIDEBAR)
    chats = list(_listed(user).filter(is_pinned=False)[AT_A_TIME - 1 : end + 1])
    current = next((pk for pk, *_rest in chats if str(pk) == current_id), None)
    has_more = len(chats) > end - AT_A_TIME + 1
    return {
        # The row above decides on the first heading.
        "links": _links(_rows(chats[:-1] if has_more else chats, current)[1:]),
        "has_more": has_more and end < MOST_IN_SIDEBAR,
        "is_full": has_more and end == MOST_IN_SIDEBAR,
    }
