"""The calls before one that is judged, read from the database.

Calls are approved one at a time, and each counts those approved before it. So of two refunds that pass a limit
together, the second is held, and approving it does not hold up the first.
"""

import json
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet

from chatapp.calls import meters
from chatapp.calls.meters import COLUMNS, UNDER_WAY, Both, Place, Row
from chatapp.calls.models import Call
from chatapp.calls.models.queries import MAY_HAVE_RUN, approved_by
from chatapp.lib.prepared import Prepared
from chatapp.policy.facts import RECENT_STATES, Earlier
from chatapp.policy.totals import Scope, Sums
from chatapp.servers.models import Server
from chatapp.servers.schemas import undeclared

State = Call.State
EARLIER = ("server_name", "tool", "state", *COLUMNS)


def counting_since(since: datetime) -> QuerySet[Call]:
    """The one meaning of "counts". A restored call that has not been sent since counts from its restore."""
    in_window = (
        Q(state=State.APPROVED, started_at=None) | Q(started_at__gte=since) | Q(started_at=None, restored_at__gte=since)
    )
    return Call.objects.filter(MAY_HAVE_RUN | Q(state=State.APPROVED), in_window).order_by()


def as_earlier(server: str, tool: str, state: str, text: str, marks: undeclared.Marks | None) -> Earlier:
    """From a call's `EARLIER`."""
    if state not in RECENT_STATES:
        state = State.UNKNOWN  # It was restored, and has not been sent since.
    arguments = json.loads(text)
    return Earlier(server, tool, arguments, undeclared.without(arguments, marks or {}), state)


def counted_endpoints(server: Server | None) -> frozenset[str]:
    return server.counted_endpoints() if server else frozenset()


class StoredHistory:
    """For one ruling, under its requester's lock."""

    def __init__(self, call: Call, now: datetime) -> None:
        self._call, self._now = call, now
        self._recent: dict[timedelta, list[Earlier]] = {}
        self._sums: dict[tuple[Scope, str], Both] = {}

    @cached_property
    def _endpoints(self) -> frozenset[str]:
        return counted_endpoints(self._call.server) | {self._call.endpoint}

    def recent(self, window: timedelta) -> list[Earlier]:
        """Unlike a total, this has no meter, so its work grows with the requester's calls in the window."""
        if window not in self._recent:
            call = self._call
            found = _before(counting_since(self._now - window), call.pk, call.approved_at)
            rows = found.filter(requester=call.requester_id).order_by(*Call._meta.ordering or ()).values_list(*EARLIER)
            self._recent[window] = [as_earlier(*row) for row in rows]
        return self._recent[window]

    def sums(self, scope: Scope, key: str, only_declared: bool) -> Sums:
        asked = (scope, key)
        if asked not in self._sums:
            both = Both()
            for endpoint in self._endpoints:
                both.merge(self._add_up(Place.of(self._call, scope, endpoint), key))
            self._sums[asked] = both
        return self._sums[asked].declared if only_declared else self._sums[asked].whole

    def _add_up(self, place: Place, key: str) -> Both:
        call, since = self._call, self._now - place.scope.window
        both = place.finished_since(since, key)  # From here on, none of these calls can end.
        unfinished = _under_way(*place.calls, since, call.pk, call.approved_at)
        for *where, text, marks in _restored_and_unsent(since, call.pk, call.approved_at):
            if place.holds(*where):
                unfinished.append((text, marks))
        both.merge(meters.add_up(unfinished, place.scope)[key])
        if call.approved_at:
            later = place.finished_but_approved_after(call.approved_at, since)
            both.merge(meters.add_up(later, place.scope, times=-1)[key])
        return both


def _before(calls: QuerySet[Call], pk: UUID, approved_at: datetime | None) -> QuerySet[Call]:
    if approved_at is not None:
        calls = calls.filter(approved_by(approved_at))
    return calls.exclude(pk=pk)


@Prepared
def _under_way(
    endpoint: str, tool: str, requester_id: int | None, since: datetime, pk: UUID, approved_at: datetime | None
) -> QuerySet[Call, Row]:
    calls = Call.objects.filter(state__in=UNDER_WAY, endpoint=endpoint, tool=tool).exclude(started_at__lt=since)
    if requester_id is not None:
        calls = calls.filter(requester=requester_id)
    return _before(calls, pk, approved_at).order_by().values_list(*COLUMNS)


@Prepared
def _restored_and_unsent(since: datetime, pk: UUID, approved_at: datetime | None) -> QuerySet[Call, Any]:
    """Of any tool. With more conditions, the database would choose an index that holds every call that was refused."""
    calls = Call.objects.filter(restored_at__gte=since, started_at=None).exclude(state__in=UNDER_WAY)
    return _before(calls, pk, approved_at).order_by().values_list("endpoint", "tool", "requester", *COLUMNS)
