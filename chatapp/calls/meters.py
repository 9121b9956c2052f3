"""Running totals of the calls that are over, so that a rule's `total` costs the same after any number of them.

A call is added when it ends, and taken off by the first ruling that finds it outside the window. A tool with few calls
in the window gets no meter. One requester's meters are guarded by their lock, and everyone's by `locks.totals`.
"""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime

from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from chatapp.calls.models import Call, Meter, Subtotal
from chatapp.calls.models.queries import MAY_HAVE_RUN, approved_by
from chatapp.lib import locks, rows
from chatapp.lib.digest import fingerprint
from chatapp.lib.prepared import LONGEST_LIST, Prepared, Remembered
from chatapp.policy.facts import Facts
from chatapp.policy.models import Rule
from chatapp.policy.reading import counts_earlier_calls
from chatapp.policy.totals import Scope, Sums
from chatapp.policy.verdicts import covers, covers_tool
from chatapp.servers.schemas import undeclared

State = Call.State
FEW = 50
MANY = 1_000  # calls that a ruling should not have to add up while others wait
STEPS = 50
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
        found[key].whole.add(arguments, times)
        declared = undeclared.without(arguments, marks or {})
        if not marks or scope.key_of(declared) is not None:
            found[key].declared.add(declared, times)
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

    def finished_since(self, since: datetime, key: str) -> Both:
        self.lock()
        meter = _meter.first(*self.calls, self.scope.rule_key)
        if not meter:
            first = _first_finished(*self.calls, since)
            if len(first) <= FEW:
                return add_up(first, self.scope)[key]
            which = {"endpoint": self.endpoint, "tool": self.tool, "requester_id": self.requester_id}
            meter = rows.insert(Meter(**which, rule_key=self.scope.rule_key, since=_NEVER))
        # It slides back when it is new, and when another machine's clock is ahead.
        if passed := _finished_between(*self.calls, *sorted([meter.since, since])):
            _change(meter, add_up(passed, self.scope, times=1 if since < meter.since else -1))
            rows.change(meter, since=since)
        return _read(meter, [key]).get(fingerprint(key), Both())

    def fill(self) -> None:
        """Make its meter, from the newest calls back, in short transactions. A ruling that cannot wait finishes it."""
        now = timezone.now()
        for step in range(1, STEPS + 1):
            since = now - self.scope.window * step / STEPS
            with locks.transaction():
                self.lock()
                meter = _meter.first(*self.calls, self.scope.rule_key)
                if not meter or meter.since > since:
                    self.finished_since(since, "")

    def lock(self) -> None:
        if self.scope.is_shared:
            locks.totals()
        else:
            locks.requester(self.requester_id)

    def finished_but_approved_after(self, moment: datetime, since: datetime) -> list[Row]:
        return _approved_after(*self.calls, max(moment, since), moment)

    def add(self, call: Call) -> None:
        self.lock()  # also without a meter, since a ruling could be making one
        meter = _meter.first(*self.calls, self.scope.rule_key)
        if meter and call.started_at and call.started_at >= meter.since:
            _change(meter, add_up([(call.arguments_json, call.basis.get("undeclared"))], self.scope))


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
    """In the transaction in which `is_counted_for_good` becomes true of it."""
    locks.expect_totals()
    for rule in limits_on(call):
        if rule.scope.is_shared or call.requester_id:
            Place.of(call, rule.scope, call.endpoint).add(call)


def limits_on(call: Call) -> list[Rule]:
    """The rules that may count it, on whichever server they hold."""
    return [rule for rule in limits(call.requester_id or 0) if covers_tool(rule, call.tool)]


def limits(requester_id: int | None = None) -> list[Rule]:
    """With a requester, other people's personal rules are left out."""
    return [rule for rule in _may_count(requester_id) if counts_earlier_calls(rule.when)]


def follow_rules() -> None:
    """After rules changed. Nobody reads or writes the meters of an earlier version any more."""
    metered, rules = set(Meter.objects.values_list("rule_key", flat=True).distinct()), limits()
    for key in metered.difference(rule.key for rule in rules):
        locks.delete_unheld(Meter.objects.filter(rule_key=key))
    for rule in rules:
        if rule.key not in metered:
            for place in _busy_places(rule):
                place.fill()


def _busy_places(rule: Rule) -> set[Place]:
    sent = Call.objects.filter(started_at__gte=timezone.now() - rule.window).exclude(requester=None).order_by()
    whose = [] if rule.scope.is_shared else ["requester"]
    busy = sent.values("server", "endpoint", "tool", *whose).annotate(calls=Count("pk")).filter(calls__gt=MANY)
    return {
        Place(rule.scope, row["endpoint"], row["tool"], row.get("requester"))
        for row in busy
        if covers(rule, Facts(row["server"], frozenset({row["endpoint"]}), row["tool"]))
    }


@Remembered
def _may_count(requester_id: int | None) -> QuerySet[Rule]:
    rules = Rule.objects.filter(Q(when__contains="total") | Q(when__contains="count") | Q(when__contains="recent"))
    if requester_id is not None:
        rules = rules.filter(Q(owner=None) | Q(owner=requester_id))
    return rules.filter(enabled=True).order_by()


def _finished(endpoint: str, tool: str, requester_id: int | None, since: datetime) -> QuerySet[Call, Row]:
    calls = Call.objects.filter(endpoint=endpoint, tool=tool)
    if requester_id is not None:
        calls = calls.filter(requester=requester_id)
    calls = calls.filter(MAY_HAVE_RUN, started_at__gte=since).exclude(state__in=UNDER_WAY)
    return calls.order_by().values_list(*COLUMNS)


@Prepared
def _first_finished(endpoint: str, tool: str, requester_id: int | None, since: datetime) -> QuerySet[Call, Row]:
    return _finished(endpoint, tool, requester_id, since)[: FEW + 1]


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


@Prepared
def _meter(endpoint: str, tool: str, requester_id: int | None, rule_key: str) -> QuerySet[Meter]:
    return Meter.objects.filter(rule_key=rule_key, endpoint=endpoint, tool=tool, requester=requester_id)


@Prepared
def _subtotals(meter: Meter, keys: list[str]) -> QuerySet[Subtotal, tuple[str, str, str]]:
    return Subtotal.objects.filter(meter=meter, key__in=keys).values_list("key", "whole", "declared")
