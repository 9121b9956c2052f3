"""What the queue shows. Its view and the socket both ask here."""

from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode
from uuid import UUID

from django.db import connection
from django.db.models import Q
from django.http import QueryDict
from django.utils.translation import gettext_lazy

from chatapp.accounts.models import User
from chatapp.calls import unavailable_servers
from chatapp.calls.models import Call
from chatapp.calls.models.queries import FEW, CallQuerySet
from chatapp.calls.review import filters
from chatapp.calls.review import queue as approvals
from chatapp.calls.runs import caller_of
from chatapp.web.presenters import alike, paging
from chatapp.web.presenters.cards import STATE_WORDS, Card
from chatapp.web.presenters.screens import Context

TABS = ("", "mine", "decided")
OLDEST_FIRST, NEWEST_FIRST = ("created_at", "position"), ("-created_at", "-position")
CHOICES_FROM = 500  # calls
MOST_GROUPS = 5
_FILTER_LABELS = {
    "server": gettext_lazy("Server"),
    "tool": gettext_lazy("Tool"),
    "requester": gettext_lazy("Requester"),
    "state": gettext_lazy("State"),
}


@dataclass(frozen=True)
class _Listing:
    """The calls of one tab, in order. A call that has left the list still has its place among them."""

    parts: list[CallQuerySet]
    is_newest_first: bool

    def first(self, most: int) -> CallQuerySet:
        """Only the first `most` are sure to be there."""
        order = NEWEST_FIRST if self.is_newest_first else OLDEST_FIRST
        parts = [part.order_by() for part in self.parts]
        if len(parts) == 1:
            return parts[0].order_by(*order)
        if connection.features.supports_slicing_ordering_in_compound:  # PostgreSQL would read each part to its end
            parts = [part.order_by(*order)[:most] for part in parts]
        return parts[0].union(*parts[1:], all=True).order_by(*order)

    def after(self, call: Call) -> "_Listing":
        if self.is_newest_first:
            beyond = Q(created_at__lte=call.created_at) & ~Q(created_at=call.created_at, position__gte=call.position)
        else:
            beyond = Q(created_at__gte=call.created_at) & ~Q(created_at=call.created_at, position__lte=call.position)
        return _Listing([part.filter(beyond) for part in self.parts], self.is_newest_first)

    def before(self, call: Call) -> "_Listing":
        """The nearest comes first."""
        return _Listing(self.parts, not self.is_newest_first).after(call)

    def page_of(self, call: Call) -> int:
        return sum(part.count() for part in self.before(call).parts) // paging.SIZE + 1


def queue(user: User, query: QueryDict, call_id: UUID | None) -> Context:
    """With no call chosen, the first in the list is shown. With no page chosen, it is the page of the call."""
    tab = asked if (asked := query.get("tab", "")) in TABS else ""
    chosen = filters.chosen_in(query)
    some = approvals.some_waiting(user)
    listing = _list_calls(user, tab, chosen, some)
    call = Call.objects.select_related("run", "server").filter(pk=call_id).first() if call_id else None
    number = paging.number_in(query.get("page"))
    if call and "page" not in query:
        number = listing.page_of(call)
    page = paging.page(listing.first(number * paging.SIZE + 1), number)
    if not call_id and page.rows:
        call = page.rows[0]
        call_id = call.pk
    context: Context = {
        "tab": tab,
        "chosen": chosen,
        "query": urlencode({"tab": tab, **chosen}),
        "page": page,
        "rows": Card.for_calls(page.rows, user),
        "call_id": call_id,
        "waiting_count": len(set(some)),
    }
    if not tab:
        context |= _groups(listing, page, chosen)
    if call:
        context |= _link_neighbours(listing, page, call, context["query"])
    if call and Call.objects.visible_to(user).contains(call):
        context |= _call_detail(user, call)
    return context


def _list_calls(user: User, tab: str, chosen: dict[str, str], some: list[UUID]) -> _Listing:
    if tab == "decided":
        parts = approvals.decided_in_parts(user)
    elif tab == "mine":
        parts = [approvals.requested_by(user)]
    else:
        parts = approvals.waiting_in_parts(user, some)
    return _Listing([filters.narrow(part, chosen) for part in parts], is_newest_first=tab == "decided")


def _groups(listing: _Listing, page: paging.Page, chosen: dict[str, str]) -> Context:
    """Among the oldest calls and those in view, so that a long queue is not read to its end."""
    oldest = list(listing.first(FEW + 1)[: FEW + 1]) if page.has_other_pages else []
    groups = alike.groups_among([*oldest[:FEW], *page.rows], chosen)
    return {"groups": groups[:MOST_GROUPS], "may_be_more": len(oldest) > FEW}


def _link_neighbours(listing: _Listing, page: paging.Page, call: Call, query: str) -> Context:
    """The addresses of the calls below and above this one. Neither wraps round to calls that were skipped."""

    def link(side: _Listing) -> str:
        neighbour = side.first(1).first()
        if not neighbour:
            return ""
        if neighbour in page.rows:
            return f"{neighbour.get_absolute_url()}?{query}&page={page.number}"
        return f"{neighbour.get_absolute_url()}?{query}"

    if not page.has_other_pages and page.rows in ([], [call]):
        return {"next_url": "", "previous_url": ""}
    return {"next_url": link(listing.after(call)), "previous_url": link(listing.before(call))}


def filter_choices(user: User, chosen: dict[str, str]) -> list[dict[str, Any]]:
    """From the newest calls that ever needed this person."""
    calls = Call.objects.listed_for(user).ever_asked().order_by("-created_at")
    seen = list(calls.values(*filters.FIELDS.values())[:CHOICES_FROM])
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
        for name, field in filters.FIELDS.items()
    ]


def _call_detail(user: User, call: Call) -> Context:
    """A reviewer sees the call, the message that led to it and that turn's earlier results. No more of the chat."""
    earlier = call.run.calls.filter(position__lt=call.position, finished_at__lte=call.created_at)
    # Only the requester in person can sign in to a server, and a service account never waits for that.
    is_mine_and_open = call.requester_id == user.pk and call.state in Call.OPEN
    card, *earlier_cards = Card.for_calls([call, *earlier], user)
    return {
        "card": card,
        "earlier": earlier_cards,
        "origin": caller_of(call.run).origin(),
        "sign_ins": unavailable_servers.sign_in_waits(call.run_id) if is_mine_and_open else [],
        "tool": call.find_tool(),
    }
