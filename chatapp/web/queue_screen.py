"""What the queue shows. Its view and the socket both ask here."""

from typing import Any
from urllib.parse import urlencode
from uuid import UUID

from django.core.paginator import Paginator
from django.http import QueryDict
from django.utils.translation import gettext_lazy

from chatapp.accounts.models import User
from chatapp.approvals import queue as approvals
from chatapp.conversations.models import Call
from chatapp.lib.text import storable
from chatapp.web.cards import Card
from chatapp.web.screens import Context, waiting_count

TABS = {"": approvals.waiting_for, "mine": approvals.requested_by, "decided": approvals.decided}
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
    listed = TABS[tab](user).filter(**{FILTERS[name]: value for name, value in chosen.items()})
    page = Paginator(listed, 50).get_page(query.get("page"))
    rows = Card.for_calls(page, user)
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
    context |= {"call_id": call_id, **waiting_count(user)}
    if call:
        following = (listed if not tab else approvals.waiting_for(user)).exclude(pk=call.pk).first()
        context |= {**_call_detail(user, call), "next_call": following}
    return context


def filter_choices(user: User, chosen: dict[str, str]) -> list[dict[str, Any]]:
    """From the newest calls that ever needed this person."""
    calls = Call.objects.visible_to(user).exclude(requirements=None, settled=False).order_by("-created_at")
    seen = list(calls.values(*FILTERS.values())[:1000])
    return [
        {
            "name": name,
            "label": _FILTER_LABELS[name],
            "chosen": chosen.get(name),
            "values": sorted({call[field] for call in seen} | ({chosen[name]} if name in chosen else set())),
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
