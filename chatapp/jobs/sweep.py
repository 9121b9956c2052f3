"""Starting the work that a lost job, a restart or the passing of time has left."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from django.conf import settings
from django.db.models import QuerySet

from chatapp.jobs import local, registry

SECONDS = 5

logger = logging.getLogger("chatapp.jobs")
_first_steps: list[Callable[[], None]] = []


def before_each_sweep(step: Callable[[], None]) -> None:
    """For a step that has to be done before any job is started. Jobs run in no order."""
    _first_steps.append(step)


def sweep() -> None:
    for step in _first_steps:
        with _apart(step.__name__):
            step()
    for name, job in registry.JOBS.items():
        with _apart(name):
            if subjects := _due_subjects(job):
                _enqueue_missing(name, subjects)


@contextmanager
def _apart(name: str) -> Iterator[None]:
    """A step that fails must not stop the others. In an outage all would fail, so the sweep waits."""
    try:
        yield
    except Exception as error:
        if registry.will_pass(error):
            raise
        logger.exception("job=%s could not be swept for", name)


def _due_subjects(job: registry.Job) -> list[str]:
    if job.for_each:
        subjects = job.for_each()
        if isinstance(subjects, QuerySet):
            subjects = subjects.values_list("pk", flat=True)
        return [str(subject) for subject in subjects]
    if job.when and job.when():
        return [""]
    return []


def _enqueue_missing(name: str, subjects: list[str]) -> None:
    """A job that is queued or running is left to it. If it leaves work undone, the next sweep finds that."""
    if settings.SEVERAL_MACHINES:
        from chatapp.jobs import shared

        shared.enqueue_missing(name, subjects)
    else:
        for subject in subjects:
            local.submit(name, subject, unless_running=True)
