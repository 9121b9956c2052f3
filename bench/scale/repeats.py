"""A busy day: many calls like one that has succeeded."""

import json
from datetime import timedelta
from uuid import uuid4

from django.db import connection, transaction
from django.utils import timezone

from bench.scale.rows import as_text
from bench.scale.tables import Table
from chatapp.calls.models import Call, Meter, Run


def repeat(call: Call, count: int) -> None:
    """Evenly over the last 24 hours, so that some leave the window all the time. Five are about each order."""
    runs = Table(Run, kind=call.origin, requester_id=call.requester_id, is_open=False)
    calls = Table(Call, **{field.attname: getattr(call, field.attname) for field in Call._meta.concrete_fields})
    now = timezone.now()
    for number in range(count):
        pk, when = uuid4().hex, as_text(now - timedelta(days=number / count))
        calls.add(
            id=pk,
            run_id=runs.add(id=pk),
            arguments_json=json.dumps({**call.arguments, "order_id": 10**6 + number // 5}),
            fingerprint=pk * 2,
            **dict.fromkeys(["created_at", "approved_at", "started_at", "finished_at"], when),
        )
    with transaction.atomic():
        runs.write()
        calls.write()
        Meter.objects.all().delete()  # They have not seen these calls.
    if connection.vendor == "postgresql":
        connection.cursor().execute("ANALYZE")  # as autovacuum soon would
