"""How each server's calls fared: how long they waited for a decision, and how many failed."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import timedelta
from statistics import median
from typing import Any

from django.db.models import Case, Count, F, Max, Q, TextField, Value, When
from django.db.models.functions import Concat

from chatapp.calls.models import Call
from chatapp.calls.models.calls import CallQuerySet

State = Call.State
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


def by_server(calls: CallQuerySet) -> list[ServerFigures]:
    """A wait lasts from a call's proposal to the vote that decided it."""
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
