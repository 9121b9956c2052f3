"""Running work by name, after the current transaction commits.

A job reads rows, does the next step and ends. It may be delivered twice, also at the same time, or be lost with its
process; the `sweep` finds what was left. One that fails is tried again, and in the end given up (`registry`). On one
machine jobs are tasks of the serving process (`local`), and on several they are rows that any worker takes (`shared`).

Each package registers its jobs in its own `jobs.py`. Only a process that runs jobs imports those.
`shared` is imported where it is used, because Procrastinate is installed as an app only on several machines.
"""

from collections.abc import Iterable

from django.conf import settings
from django.db import transaction

from chatapp.jobs import local, sweep
from chatapp.jobs.local import idle, start, stop, submit
from chatapp.jobs.registry import FAULT, current, do_each, register, will_pass
from chatapp.jobs.sweep import before_each_sweep
from chatapp.lib import locks

__all__ = [
    "FAULT",
    "before_each_sweep",
    "current",
    "do_each",
    "enqueue",
    "enqueue_now",
    "idle",
    "register",
    "start",
    "still_running",
    "stop",
    "submit",
    "will_pass",
]

register("sweep", sweep.sweep)


def enqueue(name: str, subject: object = "") -> None:
    """It runs after the commit, and once, however often the transaction asks."""
    if not locks.is_first("enqueue", name, subject):
        return
    if settings.SEVERAL_MACHINES:
        from chatapp.jobs import shared

        shared.enqueue(name, str(subject))
    else:
        transaction.on_commit(lambda: submit(name, subject))


def enqueue_now(name: str, subject: object = "") -> None:
    """For work that follows from a refusal: it runs even if the current transaction is rolled back."""
    if settings.SEVERAL_MACHINES:
        from chatapp.jobs import shared

        shared.enqueue_now(name, str(subject))
    else:
        submit(name, subject)


def still_running(runs: Iterable[str]) -> set[str]:
    """Of some values that `current` gave, those whose job has neither ended nor been lost."""
    if settings.SEVERAL_MACHINES:
        from chatapp.jobs import shared

        return shared.still_running(runs)
    return local.running.intersection(runs)
