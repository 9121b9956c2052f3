"""How the calls that each rule asked about ended, and how long they waited. The database counts and sorts them."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db.models import Case, Count, Exists, F, FloatField, Func, Max, OuterRef, Q, Value, When, Window
from django.db.models.functions import Left, RowNumber, StrIndex

from chatapp.accounts.models import User
from chatapp.calls.models import Call, Decision, Requirement
from chatapp.calls.models.queries import CallQuerySet
from chatapp.calls.review import activity
from chatapp.policy.models import Rule

State = Call.State
OUTCOMES = ("approved", "granted", "denied", "expired", "waiting", "withdrawn")


@dataclass(frozen=True)
class RuleFigures:
    """Each call has exactly one of the `OUTCOMES`."""

    rule_id: int | None  # None for the calls that no rule asked about
    name: str
    owner: str  # of a personal rule, since two people can choose the same name
    is_deleted: bool
    approved: int
    granted: int
    denied: int
    expired: int
    waiting: int
    withdrawn: int
    median_wait: timedelta | None
    p90_wait: timedelta | None

    @property
    def calls(self) -> int:
        return sum(getattr(self, outcome) for outcome in OUTCOMES)

    @property
    def denial_rate(self) -> float | None:
        decided = self.approved + self.denied
        return self.denied / decided if decided else None

    @property
    def denial_percent(self) -> float:
        return 100 * (self.denial_rate or 0)


class _Seconds(Func):
    """A time as a number. On SQLite, Django subtracts times in Python, which is slow and holds up other threads."""

    template = "CAST(EXTRACT(EPOCH FROM %(expressions)s) AS double precision)"
    output_field = FloatField()

    def as_sqlite(self, compiler: Any, connection: Any, **context: Any) -> Any:
        return self.as_sql(compiler, connection, template="(julianday(%(expressions)s) * 86400)", **context)


def by_rule(user: User, filters: activity.Filters) -> list[RuleFigures]:
    """Over the calls that Activity lists for this person. The rule with the most calls comes first."""
    asked = _once_for_each_rule(activity.find(user, filters))
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    latest: dict[str, int] = {}
    rows = asked.values("rule", "outcome").annotate(count=Count("*"), latest=Max("need"))
    for rule, outcome, count, need in rows.values_list("rule", "outcome", "count", "latest"):
        counts[rule][outcome] = count
        latest[rule] = max(need, latest.get(rule, 0))
    waits = _waits(asked)

    ids = {rule: int(rule.removesuffix(".")) for rule in counts if rule}
    stored = Rule.objects.select_related("owner").in_bulk(ids.values())
    last_names = dict(Requirement.objects.filter(pk__in=latest.values()).values_list("pk", "rule_name"))
    figures = []
    for rule, counted in counts.items():
        today = stored.get(ids.get(rule))
        median, p90 = waits.get(rule, (None, None))
        figures.append(
            RuleFigures(
                rule_id=ids.get(rule),
                name=today.name if today else last_names.get(latest[rule], ""),
                owner=today.owner.username if today and today.owner else "",
                is_deleted=bool(rule) and not today,
                median_wait=median,
                p90_wait=p90,
                **{outcome: counted[outcome] for outcome in OUTCOMES},
            )
        )
    return sorted(figures, key=lambda row: (-row.calls, row.name, row.rule_id or 0))


def _once_for_each_rule(calls: CallQuerySet) -> Any:
    """A row for each call and rule. Of a rule's stages, the first stands for all."""
    joined: Any = calls.order_by().prefetch_related(None)
    joined = joined.alias(need=F("requirements"), key=F("requirements__rule_key"), stage=F("requirements__stage"))
    was_cleared = Q(approved_at__isnull=False)
    has_approval = Q(Exists(Decision.objects.filter(call=OuterRef("pk"), approve=True)))
    outcome = Case(
        When(state=State.PENDING, then=Value("waiting")),
        When(state=State.DENIED, then=Value("denied")),
        When(was_cleared & has_approval, then=Value("approved")),
        When(was_cleared & Q(basis__has_key="grant"), then=Value("granted")),
        When(state=State.EXPIRED, then=Value("expired")),
        default=Value("withdrawn"),
    )
    # A key is the rule's id, a dot and its version. This keeps the id and the dot, and leaves an empty key empty.
    rule = Left("key", StrIndex("key", Value(".")))
    return joined.filter(stage__lte=1).exclude(key=Requirement.CONFIRMATION).annotate(rule=rule, outcome=outcome)


def _waits(asked: Any) -> dict[str, tuple[timedelta, timedelta]]:
    """Each rule's median and 90th percentile. At most three rows for a rule leave the database."""
    decided_at = Case(When(state=State.DENIED, then="finished_at"), default="approved_at")
    ranked = asked.filter(outcome__in=["approved", "denied"]).annotate(
        wait=_Seconds(decided_at) - _Seconds("created_at"),
        place=Window(RowNumber(), partition_by="rule", order_by="wait"),
        of=Window(Count("*"), partition_by="rule"),
    )
    lower, upper, high = _places(F("of"))
    rows = ranked.filter(Q(place=lower) | Q(place=upper) | Q(place=high)).values_list("rule", "of", "place", "wait")
    seconds: dict[tuple[str, int], dict[int, float]] = defaultdict(dict)
    for rule, count, place, wait in rows:
        seconds[rule, count][place] = max(round(wait, 3), 0)  # Two machines' clocks can differ.
    waits = {}
    for (rule, count), by_place in seconds.items():
        lower, upper, high = (timedelta(seconds=by_place[int(place)]) for place in _places(count))
        waits[rule] = (lower + upper) / 2, high
    return waits


def _places(count: Any) -> tuple[Any, Any, Any]:
    """Of the two middle waits and the 90th percentile, from 1, once rounded down. SQL's division does that itself."""
    return (count + 1) / 2, (count + 2) / 2, (count * 9 + 9) / 10
