"""The rules that count earlier calls, and what they need when a call or a rule changes."""

from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from chatapp.calls import meters
from chatapp.calls.meters import Place
from chatapp.calls.models import Call, Meter
from chatapp.lib import locks
from chatapp.lib.digest import fingerprint
from chatapp.lib.prepared import Remembered
from chatapp.policy import reading
from chatapp.policy.facts import Facts
from chatapp.policy.models import Rule
from chatapp.policy.totals import Scope
from chatapp.policy.verdicts import covers, covers_tool

MANY = 1_000  # calls that a ruling should not have to add up while others wait
STEPS = 50
NOBODY = 0  # as a requester, who has no rules of their own


def rules_for(requester_id: int | None) -> list[Rule]:
    """The admins' and this person's own. With None, everyone's."""
    return [rule for rule in _may_count(requester_id) if reading.counts_earlier_calls(rule.when)]


def shared_scopes(tool: str) -> set[Scope]:
    """Of the rules that count this tool's calls beyond their requester, on whichever server."""
    return {rule.scope for rule in rules_for(NOBODY) if rule.scope.is_shared and covers_tool(rule, tool)}


def shared_totals(call: Call) -> set[str]:
    """A name for each total of everyone's that it is part of."""
    keys = {(scope.per, scope.key_of(call.arguments)) for scope in shared_scopes(call.tool)}
    return {fingerprint([call.tool, per, key]) for per, key in keys if key is not None}


def count_ended(call: Call) -> None:
    """In the transaction in which `meters.is_counted_for_good` becomes true of it."""
    locks.expect_totals()
    if shared_scopes(call.tool):
        locks.totals()  # also without a meter, since a ruling could be making one
    meters.add(call)


def follow_rules() -> None:
    """After rules changed: drop the meters that none reads, and make those that a ruling would take long over."""
    if _unused_meters():
        with locks.policy():
            Meter.objects.filter(pk__in=_unused_meters()).delete()
    adding = [rule for rule in rules_for(NOBODY) if reading.counts(rule.when, "total|count")]
    for scope in {rule.scope for rule in adding}:
        for place in _busy_places(scope, [rule for rule in adding if rule.scope == scope]):
            if not place.find_meter():
                _fill(place)


def _unused_meters() -> list[int]:
    stored = list(Meter.objects.all())
    rules = rules_for(None) if stored else []
    return [meter.pk for meter in stored if not _is_read(meter.scope, meter.tool, rules)]


def _is_read(scope: Scope, tool: str, rules: list[Rule]) -> bool:
    return any(rule.scope == scope and covers_tool(rule, tool) for rule in rules)


def _busy_places(scope: Scope, rules: list[Rule]) -> set[Place]:
    sent = Call.objects.filter(started_at__gte=timezone.now() - scope.window).exclude(requester=None).order_by()
    whose = [] if scope.is_shared else ["requester"]
    places = set()
    for row in sent.values("server", "endpoint", "tool", *whose).annotate(calls=Count("pk")).filter(calls__gt=MANY):
        facts = Facts(row["server"], frozenset({row["endpoint"]}), row["tool"])
        if any(covers(rule, facts) for rule in rules):
            places.add(Place(scope, row["endpoint"], row["tool"], row.get("requester")))
    return places


def _fill(place: Place) -> None:
    """From the newest calls back, in short transactions. A ruling that cannot wait does the rest.

    A new `per` or `window` is added up afresh, so the work grows with the calls in that window.
    """
    now = timezone.now()
    for step in range(1, STEPS + 1):
        since = now - place.scope.window * step / STEPS
        with locks.transaction():
            if not _is_read(place.scope, place.tool, rules_for(NOBODY)):
                return  # Without the rule, a call can end without the lock, and the meter would miss it.
            place.lock()
            meter = place.find_meter()
            if not meter or meter.since > since:
                place.finished_since(since, "")


@Remembered
def _may_count(requester_id: int | None) -> QuerySet[Rule]:
    rules = Rule.objects.filter(Q(when__contains="total") | Q(when__contains="count") | Q(when__contains="recent"))
    if requester_id is not None:
        rules = rules.filter(Q(owner=None) | Q(owner=requester_id))
    return rules.filter(enabled=True).order_by()
