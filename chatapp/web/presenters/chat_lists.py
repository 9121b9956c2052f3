"""Lists of chats: the sidebar, and the page of all of them."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from typing import Any

from django.utils import timezone
from django.utils.formats import date_format
from django.utils.translation import gettext as _

from chatapp.accounts.models import User
from chatapp.chats.models import Conversation
from chatapp.chats.models.chats import ConversationQuerySet
from chatapp.lib.prepared import Prepared

AT_A_TIME = 40
MOST_IN_SIDEBAR = 400


@dataclass(frozen=True)
class Row:
    chat: Conversation
    heading: str  # empty if it is that of the row above


def period(day: date, today: date) -> str:
    age = (today - day).days
    if age <= 1:
        return _("Yesterday") if age == 1 else _("Today")
    if age <= 30:
        return _("Previous 7 days") if age <= 7 else _("Previous 30 days")
    return date_format(day, "YEAR_MONTH_FORMAT")


def _dated(chats: Iterable[Conversation]) -> list[Row]:
    rows, last, today = [], "", timezone.localdate()
    for chat in chats:
        heading = period(timezone.localdate(chat.updated_at), today)
        rows.append(Row(chat, "" if heading == last else heading))
        last = heading
    return rows


def light(chats: ConversationQuerySet) -> ConversationQuerySet:
    """With no more than a row shows."""
    shown = ("title", "updated_at", "is_pinned", "is_archived", "is_unseen", "owner__username", "head__state")
    return chats.select_related(None).select_related("head", "owner").only(*shown)


def _listed(user: User) -> ConversationQuerySet:
    return light(Conversation.objects.visible_to(user).filter(is_archived=False))


@Prepared
def _pinned(user: User) -> ConversationQuerySet:
    return _listed(user).filter(is_pinned=True)


@Prepared
def _newest(user: User) -> ConversationQuerySet:
    return _listed(user).filter(is_pinned=False)[: AT_A_TIME + 1]


def sidebar(user: User, conversation: Conversation | None) -> dict[str, Any]:
    pinned, chats = _pinned(user), _newest(user)
    rows = [Row(chat, "" if at else _("Pinned")) for at, chat in enumerate(pinned)] + _dated(chats[:AT_A_TIME])
    return {"rows": rows, "has_more": len(chats) > AT_A_TIME, "conversation": conversation}


def older(user: User, pages: int) -> dict[str, Any]:
    """All that the sidebar shows below its first chats. It is asked for whole, since any change shifts every row."""
    end = min(AT_A_TIME * (pages + 1), MOST_IN_SIDEBAR)
    chats = list(_listed(user).filter(is_pinned=False)[AT_A_TIME - 1 : end + 1])
    has_more = len(chats) > end - AT_A_TIME + 1
    return {
        "rows": _dated(chats[:-1] if has_more else chats)[1:],  # the row above decides on the first heading
        "has_more": has_more and end < MOST_IN_SIDEBAR,
        "is_full": has_more and end == MOST_IN_SIDEBAR,
    }
