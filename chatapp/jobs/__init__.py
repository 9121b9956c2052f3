"""Running work by name, after the current transaction commits.

A job reads rows, does the next step and ends. It may be delivered twice, also at the same time, or be lost with its
process; the sweep in `engine.recovery` finds what was left. On one machine jobs are tasks of the serving process
(`local`), and on several they are rows that any worker takes (`shared`).
"""

from collections.abc import Iterable

from django.conf import settings
from django.db import transaction

from chatapp.jobs import local
from chatapp.jobs.local import idle, start, stop, submit
from chatapp.jobs.registry import current, register

__all__ = ["current", "enqueue", "enqueue_now", "idle", "register", "start", "still_running", "stop", "submit"]


def enqueue(name: str, subject: object = "") -> None:
    if settings.SEVERAL_MACHINES:
        from chatapp.jobs import shared  # one machine is spared the memory

        shared.enqueue(name, str(subject))
    else:
        transaction.on_commit(lambda: submit(name, subject))


def enqueue_now(name: str, subject: object = "") -> None:
    """For work that follows from a refusal: it runs even if the current transaction is rolled back."""
    if settings.SEVERAL_MACHINES:
        from chatapp.jobs import apart

        apart.enqueue(name, str(subject))
    else:
        submit(name, subject)


def still_running(runs: Iterable[str]) -> set[str]:
    """Of some values that `current` gave, those whose job has neither ended nor been lost."""
    if settings.SEVERAL_MACHINES:
        from chatapp.jobs import shared

        return shared.still_running(runs)
    return local.running.intersection(runs)
