"""How each server's calls fared: how long they waited for a decision, and how many failed."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import timedelta
from statistics import median

from django.db.models import Case, Count, F, Max, Q, Value, When
from django.db.models.functions import Concat

from chatapp.conversations.models import Call
from chatapp.conversations.models.calls import CallQuerySet

State = Call.State
# Two people's own servers can have the same label.
_SERVER = Case(
    When(server_name__startswith="my:", then=Concat("server_label", Value(" ("), "requester_name", Value(")"))),
    default=F("server_name"),
    output_field=Call._meta.get_field("server_name"),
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
    decided = named.filter(decisions__isnull=False).filter(Q(state=State.DENIED) | ~Q(approved_at=None))
    waits: dict[str, list[float]] = defaultdict(list)
    for name, asked, voted, _ in decided.annotate(voted=Max("decisions__created_at")).values_list(
        "name", "created_at", "voted", "pk"
    ):
        waits[name].append((voted - asked).total_seconds())
    was_sent = ~Q(started_at=None)
    rows = named.values("name").annotate(
        sent=Count("pk", filter=was_sent),
        failed=Count("pk", filter=was_sent & Q(state=State.FAILED)),
        unknown=Count("pk", filter=Q(state=State.UNKNOWN)),
        waiting=Count("pk", filter=Q(state=State.PENDING)),
        expired=Count("pk", filter=Q(state=State.EXPIRED)),
    )
    return [
        ServerFigures(
            name,
            *counts,
            len(seconds := waits[name]),
            timedelta(seconds=median(seconds)) if seconds else None,
            timedelta(seconds=max(seconds)) if seconds else None,
        )
        for name, *counts in sorted(rows.values_list("name", "sent", "failed", "unknown", "waiting", "expired"))
    ]
