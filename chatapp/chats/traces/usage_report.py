"""A month's usage as one person may see it, in a fixed number of queries."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, date, timedelta
from statistics import median
from typing import Any

from django.db.models import Case, Count, F, Max, Q, TextField, Value, When
from django.db.models.functions import Coalesce, Concat, TruncDate
from django.utils.translation import gettext as _

from chatapp.accounts.models import User
from chatapp.calls.models import Call
from chatapp.calls.models.queries import CallQuerySet
from chatapp.lib.errors import Forbidden
from chatapp.usage.budgets import Standing, standings
from chatapp.usage.models import Budget, Charge
from chatapp.usage.months import Month
from chatapp.usage.totals import Totals, total, totals_by

State = Call.State
_PERSON = Coalesce("user__username", "username")  # someone who was renamed stays one person
# Two people's own servers can have the same label.
_OWN_SERVER = Concat("server_label", Value(" ("), "requester_name", Value(")"), output_field=TextField())
_SERVER = Case(
    When(server_name__startswith="my:", then=_OWN_SERVER),
    default=F("server_name"),
    output_field=TextField(),
)


@dataclass(frozen=True)
class ServerFigures:
    server: str
    sent: int
    failed: int
    unknown: int
    waiting: int
    expired: int
    decided: int
    median_wait: timedelta | None
    longest_wait: timedelta | None

    @property
    def failure_rate(self) -> float | None:
        return (self.failed + self.unknown) / self.sent if self.sent else None


@dataclass(frozen=True)
class Report:
    month: Month
    total: Totals
    days: dict[date, Totals]
    people: dict[str, Totals]
    groups: dict[str, Totals]  # "" is no group. As for budgets, a charge counts in full in each of its groups.
    models: dict[str, Totals]
    servers: list[ServerFigures]
    budgets: list[Standing]


def report(reader: User, month: Month, person: str = "") -> Report:
    """An admin or an auditor sees everyone, or the `person` named. Others see themselves."""
    charges, budgets = Charge.objects.visible_to(reader).during(month), Budget.objects.visible_to(reader)
    calls = Call.objects.filter(created_at__gte=month.start, created_at__lt=month.end)
    if not reader.oversees:
        if person and person.lower() != reader.username.lower():
            raise Forbidden(_("Only an admin or an auditor can see someone else's usage."))
        calls = calls.filter(requester=reader)
    elif person:
        users = User.objects.filter(username__iexact=person)
        charges = charges.filter(Q(user__in=users) | Q(user=None, username__iexact=person))
        calls = calls.filter(Q(requester__in=users) | Q(requester=None, requester_name__iexact=person))
        budgets = budgets.filter(Q(user__in=users) | Q(group__in=users.values("groups")))
    days = totals_by(charges, TruncDate("at", tzinfo=UTC))
    return Report(
        month,
        total(charges),
        {day: days.get(day, Totals()) for day in month.days},
        _largest_first(totals_by(charges, _PERSON)),
        _largest_first(totals_by(charges, Coalesce("groups__name", Value("")))),
        _largest_first(totals_by(charges, F("model"))),
        _figures_by_server(calls),
        # A budget keeps no history, so last month's spend may have had another limit.
        standings(budgets, month) if month == Month.current() else [],
    )


def _largest_first(totals: dict[str, Totals]) -> dict[str, Totals]:
    return dict(sorted(totals.items(), key=lambda row: (-(row[1].cost or 0), -(row[1].tokens or 0), row[0])))


def _figures_by_server(calls: CallQuerySet) -> list[ServerFigures]:
    """How each server's calls fared. A wait lasts from a call's proposal to the vote that decided it."""
    named = calls.exclude(server_name="").annotate(name=_SERVER).order_by()  # not a tool that the model made up
    decided = named.filter(Q(state=State.DENIED) | ~Q(approved_at=None)).annotate(voted=Max("decisions__created_at"))
    waits: dict[str, list[timedelta]] = defaultdict(list)
    for name, asked, voted in decided.exclude(voted=None).values_list("name", "created_at", "voted"):
        waits[name].append(voted - asked)
    was_sent = ~Q(started_at=None)
    rows = named.values("name").annotate(
        sent=Count("pk", filter=was_sent),
        failed=Count("pk", filter=was_sent & Q(state=State.FAILED)),
        unknown=Count("pk", filter=Q(state=State.UNKNOWN)),
        waiting=Count("pk", filter=Q(state=State.PENDING)),
        expired=Count("pk", filter=Q(state=State.EXPIRED)),
    )
    figures = []
    for counts in rows.order_by("name"):
        row: dict[str, Any] = dict(counts)
        server = row.pop("name")
        took = waits[server]
        middle = timedelta(seconds=median(wait.total_seconds() for wait in took)) if took else None
        figures.append(
            ServerFigures(server, **row, decided=len(took), median_wait=middle, longest_wait=max(took, default=None))
        )
    return figures
