"""A month's usage as one person may see it, in a fixed number of queries."""

from dataclasses import dataclass
from datetime import UTC, date

from django.db.models import F, Q
from django.db.models.functions import Coalesce, TruncDate
from django.utils.translation import gettext as _

from chatapp.accounts.models import User
from chatapp.calls.models import Call
from chatapp.calls.review.statistics import ServerFigures, by_server
from chatapp.lib.errors import Forbidden
from chatapp.usage.budgets import Standing, standings
from chatapp.usage.models import Budget, Charge
from chatapp.usage.months import Month
from chatapp.usage.totals import Totals, total, totals_by

_PERSON = Coalesce("user__username", "username")  # someone who was renamed stays one person


@dataclass(frozen=True)
class Report:
    month: Month
    total: Totals
    days: dict[date, Totals]
    people: dict[str, Totals]
    models: dict[str, Totals]
    servers: list[ServerFigures]
    budgets: list[Standing]


def report(reader: User, month: Month, person: str = "") -> Report:
    """An admin sees everyone, or the `person` named. Others see themselves."""
    charges, budgets = Charge.objects.visible_to(reader).during(month), Budget.objects.visible_to(reader)
    calls = Call.objects.filter(created_at__gte=month.start, created_at__lt=month.end)
    if not reader.is_admin:
        if person and person.lower() != reader.username.lower():
            raise Forbidden(_("Only an admin can see someone else's usage."))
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
        _largest_first(totals_by(charges, F("model"))),
        by_server(calls),
        # A budget keeps no history, so last month's spend may have had another limit.
        standings(budgets, month) if month == Month.current() else [],
    )


def _largest_first(totals: dict[str, Totals]) -> dict[str, Totals]:
    return dict(sorted(totals.items(), key=lambda row: (-(row[1].cost or 0), -(row[1].tokens or 0), row[0])))
