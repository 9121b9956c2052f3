"""What the queue shows. Its view and the socket both ask here."""

from typing import Any
from urllib.parse import urlencode
from uuid import UUID

from django.db import connection
from django.http import QueryDict
from django.utils.translation import gettext_lazy

from chatapp.accounts.models import User
from chatapp.approvals import queue as approvals
from chatapp.conversations.models import Call
from chatapp.conversations.models.calls import CallQuerySet
from chatapp.lib.text import storable
from chatapp.web import paging
from chatapp.web.cards import STATE_WORDS, Card
from chatapp.web.screens import Context

TABS = ("", "mine", "decided")
OLDEST_FIRST, NEWEST_FIRST = ("created_at", "position"), ("-created_at", "-position")
CHOICES_FROM = 500  # calls
FILTERS = {"server": "server_label", "tool": "tool", "requester": "requester_name", "state": "state"}
_FILTER_LABELS = {
    "server": gettext_lazy("Server"),
    "tool": gettext_lazy("Tool"),
    "requester": gettext_lazy("Requester"),
    "state": gettext_lazy("State"),
}


def queue(user: User, query: QueryDict, call_id: UUID | None) -> Context:
    """With no call chosen, the first in the list is shown."""
    tab = asked if (asked := query.get("tab", "")) in TABS else ""
    chosen = {name: storable(value) for name in FILTERS if (value := query.get(name))}
    some = approvals.some_waiting(user)
    number = paging.number_in(query.get("page"))
    most = number * paging.SIZE + 1
    if tab == "decided":
        listed = _joined(approvals.decided_in_parts(user), chosen, NEWEST_FIRST, most)
    else:
        parts = [approvals.requested_by(user)] if tab else approvals.waiting_in_parts(user, some)
        listed = _joined(parts, chosen, OLDEST_FIRST, most)
    page = paging.page(listed, number)
    rows = Card.for_calls(page.rows, user)
    call_id = call_id or (rows[0].call.pk if rows else None)
    call = (
        Call.objects.visible_to(user).select_related("turn", "server").filter(pk=call_id).first() if call_id else None
    )
    context: Context = {
        "tab": tab,
        "chosen": chosen,
        "query": urlencode({"tab": tab, **chosen}),
        "page": page,
        "rows": rows,
    }
    context |= {"call_id": call_id, "waiting_count": len(set(some))}
    if call:
        waiting = _joined(approvals.waiting_in_parts(user, some), {}, OLDEST_FIRST, 2) if tab else listed
        following = next((each for each in waiting[:2] if each.pk != call.pk), None)
        context |= {**_call_detail(user, call), "next_call": following}
    return context


def _joined(parts: list[CallQuerySet], chosen: dict[str, str], order: tuple[str, str], most: int) -> CallQuerySet:
    """Only the first `most` are sure to be there."""
    parts = [part.filter(**{FILTERS[name]: value for name, value in chosen.items()}).order_by() for part in parts]
    if len(parts) == 1:
        return parts[0].order_by(*order)
    if connection.features.supports_slicing_ordering_in_compound:  # PostgreSQL would read each part to its end
        parts = [part.order_by(*order)[:most] for part in parts]
    return parts[0].union(*parts[1:], all=True).order_by(*order)


def filter_choices(user: User, chosen: dict[str, str]) -> list[dict[str, Any]]:
    """From the newest calls that ever needed this person."""
    calls = Call.objects.listed_for(user).ever_asked().order_by("-created_at")
    seen = list(calls.values(*FILTERS.values())[:CHOICES_FROM])
    return [
        {
            "name": name,
            "label": _FILTER_LABELS[name],
            "chosen": chosen.get(name),
            "options": [
                (value, str(STATE_WORDS.get(value, value)) if name == "state" else value)
                for value in sorted({call[field] for call in seen} | ({chosen[name]} if name in chosen else set()))
            ],
        }
        for name, field in FILTERS.items()
    ]


def _call_detail(user: User, call: Call) -> Context:
    """A reviewer sees the call, the message that led to it and that turn's earlier results. No more of the chat."""
    earlier = call.turn.calls.filter(position__lt=call.position, finished_at__lte=call.created_at) if call.turn else []
    card, *earlier_cards = Card.for_calls([call, *earlier], user)
    return {
        "card": card,
        "earlier": earlier_cards,
        "tool": call.server.tools.filter(name=call.tool).first() if call.server else None,
    }
