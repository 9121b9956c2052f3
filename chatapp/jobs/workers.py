"""How the workers of the several-machines deployment are doing."""

from datetime import timedelta

from django.db.models.functions import Now
from procrastinate.contrib.django.models import ProcrastinateJob, ProcrastinateWorker

from chatapp.jobs.shared import LOST_AFTER_SECONDS


def alive() -> int:
    return ProcrastinateWorker.objects.filter(last_heartbeat__gt=Now() - timedelta(seconds=LOST_AFTER_SECONDS)).count()


def queued() -> int:
    return ProcrastinateJob.objects.filter(status="todo").count()
