"""What is wrong between Sayso and Slack. It is kept in the database, so that every process knows."""

from datetime import timedelta

from django.conf import settings
from django.db.models import Q
from django.utils import timezone

from chatapp.lib import locks
from chatapp.notifications.ways import Undelivered
from chatapp.slack.models import Trouble

# What still fails is tried again sooner than this. An older row was left by work that is no longer needed.
RECENT = timedelta(minutes=20)


class BadContent(Undelivered):
    """Slack refused a message as Sayso drew it. Trying again would not help, but admins must hear of it."""


@locks.transaction()
def note(part: str, problem: Undelivered) -> None:
    locks.counters("slack", part)
    now = timezone.now()
    trouble = Trouble(part=part, text=str(problem), at=now)
    if problem.retry_after is not None:
        trouble.paused_until = now + timedelta(seconds=problem.retry_after)
    trouble.save()


def clear(part: str) -> None:
    ended = Trouble.objects.filter(Q(paused_until=None) | Q(paused_until__lte=timezone.now()), part=part)
    if ended.exists():
        locks.delete_unheld(ended)


def is_paused(part: str) -> bool:
    return Trouble.objects.filter(part=part, paused_until__gt=timezone.now()).exists()


def current() -> list[str]:
    """For admins. A message that waits for a rate limit is no fault."""
    if not settings.SLACK:
        return []
    recent = Trouble.objects.filter(at__gt=timezone.now() - RECENT).order_by("part")
    faults = recent.filter(Q(paused_until=None) | Q(part=Trouble.Part.SOCKET))
    return list(dict.fromkeys(faults.values_list("text", flat=True)))
