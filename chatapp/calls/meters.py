"""Running totals of the calls that are over, so that a rule's `total` costs the same after any number of them.

A call is added when it ends, and taken off by the first ruling that finds it outside the window. A tool with few calls
in the window gets no meter. One requester's meters are guarded by their lock, and everyone's by `locks.totals`.
"""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime

from django.db.models import Q, QuerySet

from chatapp.calls.models import Call, Meter, Subtotal
from chatapp.calls.models.queries import MAY_HAVE_RUN, approved_by
from chatapp.lib import locks, rows
from chatapp.lib.digest import fingerprint
from chatapp.lib.prepared import LONGEST_LIST, Prepared, Remembered
from chatapp.policy.totals import Scope, Sums
from chatapp.servers.schemas import undeclared

State = Call.State
FEW = 50
_MORE_THAN_FEW = FEW + 1
UNDER_WAY = (State.APPROVED, State.RUNNING, State.NEEDS_INPUT, State.UNKNOWN)  # They count, and may yet cease to.
COLUMNS = ("arguments_json", "basis__undeclared")
_NEVER = datetime(9999, 1, 1, tzinfo=UTC)

Row = tuple[str, undeclared.Marks | None]  # a call's `COLUMNS`


@dataclass
class Both:
    """The sums of some calls as they were sent, and without their undeclared names."""

    whole: Sums = field(default_factory=Sums)
    declared: Sums = field(default_factory=Sums)

    def merge(self, other: "Both") -> None:
        self.whole.merge(other.whole)
        self.declared.merge(other.declared)


def add_up(calls: Iterable[Row], scope: Scope, times: int = 1) -> dict[str, Both]:
    """By key."""
    found: dict[str, Both] = defaultdict(Both)
    for text, marks in calls:
        arguments = json.loads(text)
        if (key := scope.key_of(arguments)) is None:
            continue
        found[key].whole.add(scope.amounts_in(arguments), times)
        declared = undeclared.without(arguments, marks or {})
        if not marks or scope.key_of(declared) is not None:
            found[key].declared.add(scope.amounts_in(declared), times)
    return found


@dataclass(frozen=True)
class Place:
    """The calls of one tool at one address that a rule counts."""

    scope: Scope
    endpoint: str
    tool: str
    requester_id: int | None  # None for everyone's

    @classmethod
    def of(cls, call: Call, scope: Scope, endpoint: str) -> "Place":
        return cls(scope, endpoint, call.tool, None if scope.is_shared else call.requester_id)

    @property
    def calls(self) -> tuple[str, str, int | None]:
        """What each query for them begins with."""
        return self.endpoint, self.tool, self.requester_id

    def holds(self, endpoint: str, tool: str, requester_id: int | None) -> bool:
        return (endpoint, tool) == (self.endpoint, self.tool) and self.requester_id in (None, requester_id)

    def lock(self) -> None:
        if self.scope.is_shared:
            locks.totals()
        else:
            locks.requester(self.requester_id)

    def find_meter(self) -> Meter | None:
        found = _meters(self.endpoint, self.tool, self.requester_id or 0)
        return next((meter for meter in found if meter.scope == self.scope), None)

    def finished_since(self, since: datetime, key: str) -> Both:
        self.lock()
        meter = self.find_meter()
        if not meter:
            first = _first_finished(*self.calls, since)
            if len(first) <= FEW:
                return add_up(first, self.scope)[key]
            which = {"endpoint": self.endpoint, "tool": self.tool, "requester_id": self.requester_id}
            meter = rows.insert(Meter(**which, per=self.scope.per, window=self.scope.window, since=_NEVER))
        # It slides back when it is new, and when another machine's clock is ahead.
        if passed := _finished_between(*self.calls, *sorted([meter.since, since])):
            _change(meter, add_up(passed, self.scope, times=1 if since < meter.since else -1))
            rows.change(meter, since=since)
        return _read(meter, [key]).get(fingerprint(key), Both())

    def finished_but_approved_after(self, moment: datetime, since: datetime) -> list[Row]:
        return _approved_after(*self.calls, max(moment, since), moment)


def _read(meter: Meter, keys: list[str]) -> dict[str, Both]:
    stored = _subtotals(meter, [fingerprint(key) for key in keys])
    return {key: Both(Sums.load(whole), Sums.load(declared)) for key, whole, declared in stored}


def _change(meter: Meter, changes: dict[str, Both]) -> None:
    keys = list(changes)
    for start in range(0, len(keys), LONGEST_LIST):
        batch = keys[start : start + LONGEST_LIST]
        stored, kept, emptied = _read(meter, batch), [], []
        for key in batch:
            hashed, sums = fingerprint(key), changes[key]
            sums.merge(stored.get(hashed, Both()))
            if sums.whole.count:
                kept.append(Subtotal(meter=meter, key=hashed, whole=sums.whole.dump(), declared=sums.declared.dump()))
            else:
                emptied.append(hashed)
        update = '(meter_id, "key") DO UPDATE SET whole = excluded.whole, declared = excluded.declared'
        rows.insert_all(kept, on_conflict=update)
        if emptied:
            Subtotal.objects.filter(meter=meter, key__in=emptied).delete()


def is_counted_for_good(call: Call) -> bool:
    """As `_finished`, for one call. Once this is true, it stays so."""
    if not call.started_at or call.state in UNDER_WAY:
        return False
    return State.SUCCEEDED in (call.state, call.late_answer) or call.was_restored


def add(call: Call) -> None:
    for meter in _meters(call.endpoint, call.tool, call.requester_id or 0):
        if call.started_at and call.started_at >= meter.since:
            Place.of(call, meter.scope, call.endpoint).lock()
            _change(meter, add_up([(call.arguments_json, call.basis.get("undeclared"))], meter.scope))


def _finished(endpoint: str, tool: str, requester_id: int | None, since: datetime) -> QuerySet[Call, Row]:
    calls = Call.objects.filter(endpoint=endpoint, tool=tool)
    if requester_id is not None:
        calls = calls.filter(requester=requester_id)
    calls = calls.filter(MAY_HAVE_RUN, started_at__gte=since).exclude(state__in=UNDER_WAY)
    return calls.order_by().values_list(*COLUMNS)


@Prepared
def _first_finished(endpoint: str, tool: str, requester_id: int | None, since: datetime) -> QuerySet[Call, Row]:
    return _finished(endpoint, tool, requester_id, since)[:_MORE_THAN_FEW]


@Prepared
def _finished_between(
    endpoint: str, tool: str, requester_id: int | None, first: datetime, last: datetime
) -> QuerySet[Call, Row]:
    return _finished(endpoint, tool, requester_id, first).filter(started_at__lt=last)


@Prepared
def _approved_after(
    endpoint: str, tool: str, requester_id: int | None, since: datetime, moment: datetime
) -> QuerySet[Call, Row]:
    return _finished(endpoint, tool, requester_id, since).exclude(approved_by(moment))


@Remembered
def _meters(endpoint: str, tool: str, requester_id: int) -> QuerySet[Meter]:
    return Meter.objects.filter(Q(requester=None) | Q(requester=requester_id), endpoint=endpoint, tool=tool)


@Prepared
def _subtotals(meter: Meter, keys: list[str]) -> QuerySet[Subtotal, tuple[str, str, str]]:
    return Subtotal.objects.filter(meter=meter, key__in=keys).values_list("key", "whole", "declared")
