"""Figures for Prometheus.

They come from the database, so any process gives the same ones, whoever did the work. Each query reads, through
an index, only rows that are open or of the last hour.
"""

import shutil
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta

from django.conf import settings
from django.db import DatabaseError
from django.db.models import Count, Q, QuerySet, Sum
from django.http import HttpResponse
from django.utils import timezone
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from chatapp.calls.models import Call
from chatapp.chats.models import Turn
from chatapp.notifications.models import Notice
from chatapp.usage.models import Charge
from chatapp.web.live.consumer import open_sockets

RECENT = timedelta(hours=1)
TOKENS = ("input", "cached", "output", "reasoning")


def answer() -> HttpResponse:
    return HttpResponse(generate_latest(Figures()), content_type=CONTENT_TYPE_PLAIN_0_0_4)


class Figures(Collector):
    def collect(self) -> Iterator[Metric]:
        yield _gauge("process_open_sockets", "Pages connected to this process.", len(open_sockets))
        yield _gauge("process_disk_free_bytes", "Room in its data folder.", shutil.disk_usage(settings.DATA_DIR).free)
        try:
            stored = list(_stored(timezone.now()))
        except DatabaseError:
            stored = []
        yield _gauge("database_up", "Whether this process can read the database.", int(bool(stored)))
        yield from stored


def _stored(now: datetime) -> Iterator[Metric]:
    unsettled = [*Call.OPEN, Call.State.UNKNOWN]
    calls = Call.objects.filter(state__in=unsettled)
    yield _by("calls", "Calls that are open, or whose outcome is unknown.", "state", _count(calls, unsettled))
    recent = _count(Call.objects.filter(created_at__range=(now - RECENT, now)), Call.State.values)
    yield _by("calls_last_hour", "Calls proposed in the last hour, by their state now.", "state", recent)
    waiting = Call.objects.filter(state=Call.State.PENDING).order_by().values_list("created_at", flat=True)
    yield _gauge("oldest_waiting_call_seconds", "Age of the oldest pending call.", _age(now, list(waiting)))
    turns = _count(Turn.objects.filter(state__in=Turn.OPEN), Turn.OPEN)
    yield _by("turns", "Turns that run, or wait for a person.", "state", turns)
    # Only a queued notice has a time. A range, unlike IS NOT NULL, is always looked up in the index.
    queued = Notice.objects.filter(due_at__range=(now - timedelta(days=3650), now + timedelta(days=3650)))
    made = list(queued.order_by().values_list("created_at", flat=True))
    yield _gauge("outbox_notices", "Notices that are not yet delivered.", len(made))
    yield _gauge("oldest_outbox_notice_seconds", "Age of the oldest of them.", _age(now, made))
    sums = {kind: Sum(f"{kind}_tokens", default=0) for kind in TOKENS}
    tokens = Charge.objects.filter(at__range=(now - RECENT, now)).aggregate(**sums)
    yield _by("tokens_last_hour", "Tokens that providers reported in the last hour.", "kind", tokens)
    if settings.SEVERAL_MACHINES:
        from chatapp.jobs import shared  # Procrastinate is installed as an app only on several machines

        yield _gauge("workers", "Workers with a recent heartbeat.", shared.count_workers())
        yield _gauge("queued_jobs", "Jobs that no worker has taken yet.", shared.count_queued())


def _count(rows: QuerySet[Call] | QuerySet[Turn], states: Iterable[str]) -> dict[str, int]:
    return rows.aggregate(**{str(state): Count("pk", filter=Q(state=state)) for state in states})


def _age(now: datetime, moments: list[datetime]) -> float:
    return (now - min([now, *moments])).total_seconds()


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"sayso_{name}", meaning, value=value)


def _by(name: str, meaning: str, label: str, values: dict[str, int]) -> Metric:
    family = GaugeMetricFamily(f"sayso_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
