"""What each job does, and what happens when it fails. Both deployments run a job through `run`."""

import asyncio
import inspect
import logging
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeVar

from chatapp.lib.disk import is_full
from chatapp.lib.outages import is_outage
from chatapp.lib.threads import in_thread
from chatapp.lib.urgency import give_way

BACK_OFF: tuple[float, ...] = (1, 4, 15, 40)  # seconds before each further attempt
OUTAGE_PAUSE: float = 2
FAULT = "Sayso ran into a fault of its own, which is in its log."

T = TypeVar("T")

logger = logging.getLogger("chatapp.jobs")
_run_id: ContextVar[str] = ContextVar("job", default="")
_pauses: set[asyncio.Task[None]] = set()


@dataclass(frozen=True)
class Job:
    """`work` and `give_up` are given the subject, if there is one. A plain function runs in a database thread."""

    work: Callable[..., object]
    give_up: Callable[..., object] | None = None  # shows a person that `work` kept failing
    when: Callable[[], bool] | None = None  # whether the sweep should start it, with no subject
    for_each: Callable[[], Iterable[object]] | None = None  # the rows, or ids, that the sweep should start it for
    is_urgent: bool = False  # A person waits for it, so it does not give way to others: see `lib.urgency`.


JOBS: dict[str, Job] = {}


def register(name: str, work: Callable[..., object], **options: Any) -> None:
    """The options are the other fields of `Job`."""
    JOBS[name] = Job(work, **options)


def current() -> str:
    """A name for this run of the job that calls it."""
    return _run_id.get()


def will_pass(error: BaseException) -> bool:
    """Whether the database is away or the disk is full. That is no fault of a job's, and must cost nobody a call."""
    return is_outage(error) or is_full(error)


def do_each(work: Callable[[T], object], items: Iterable[T]) -> None:
    """An item that fails keeps no other waiting. The first error is raised at the end, so that the job backs off."""
    errors = []
    for item in items:
        try:
            work(item)
        except Exception as error:
            if will_pass(error):
                raise
            errors.append(error)
    if errors:
        raise errors[0]


async def run(name: str, subject: str, run_id: str) -> None:
    _run_id.set(run_id)
    if name not in JOBS:
        logger.error("job=%s is not known to this version of Sayso", name)
        return
    job = JOBS[name]
    if not job.is_urgent:
        await give_way()
    # A job counts as running while it backs off, so the sweep does not start it again meanwhile.
    for seconds in BACK_OFF:
        if await _attempt(job.work, name, subject):
            return
        await _pause(seconds)
    if await _attempt(job.work, name, subject):
        return
    logger.error("job=%s subject=%s was given up", name, subject)
    if job.give_up:
        await _attempt(job.give_up, name, subject)


async def _attempt(function: Callable[..., object], name: str, subject: str) -> bool:
    """Whether it succeeded. It waits out an outage, however long."""
    arguments = [subject] if subject else []
    has_warned = False
    while True:
        try:
            if inspect.iscoroutinefunction(function):
                await function(*arguments)
            else:
                await in_thread(function, *arguments)
            return True
        except Exception as error:
            if not will_pass(error):
                logger.exception("job=%s subject=%s failed", name, subject)
                return False
            if not has_warned:
                logger.warning("job=%s subject=%s waits for the database or for room: %s", name, subject, error)
            has_warned = True
        await _pause(OUTAGE_PAUSE)


async def _pause(seconds: float) -> None:
    pause = asyncio.create_task(asyncio.sleep(seconds))
    _pauses.add(pause)
    pause.add_done_callback(_pauses.discard)
    await pause


def cancel_paused() -> None:
    """A process that stops need not wait for the jobs that are between two attempts."""
    for pause in _pauses:
        pause.cancel()
