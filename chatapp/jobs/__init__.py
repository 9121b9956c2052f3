"""Running work by name, after the current transaction commits.

A job reads rows, does the next step and ends. It may be delivered twice, or be lost with its process (or because this
process runs no jobs); the sweep in `engine.recovery` finds what was left.
"""

import asyncio
import contextvars
import logging
from collections.abc import Awaitable, Callable

from django.db import transaction

Job = Callable[[str], Awaitable[None]]
Key = tuple[str, str]

logger = logging.getLogger(__name__)
_jobs: dict[str, Job] = {}
_tasks: dict[Key, asyncio.Task[None]] = {}
_due: set[Key] = set()
_loop: asyncio.AbstractEventLoop | None = None


def register(name: str, job: Job) -> None:
    _jobs[name] = job


def enqueue(name: str, subject: object = "") -> None:
    """Jobs with the same name and subject run one at a time."""
    transaction.on_commit(lambda: submit(name, subject))


def submit(name: str, subject: object = "") -> None:
    """Like `enqueue`, for code that has no transaction to wait for."""
    if _loop:
        # A fresh context: a task that inherits a request's would die with that request's thread.
        _loop.call_soon_threadsafe(_spawn, (name, str(subject)), context=contextvars.Context())


def start() -> None:
    """Run jobs on the current event loop."""
    global _loop
    _loop = asyncio.get_running_loop()


async def idle() -> None:
    """Wait until no job runs."""
    while _tasks:
        await asyncio.wait(list(_tasks.values()))


async def stop() -> None:
    global _loop
    _loop = None
    _due.clear()
    for task in _tasks.values():
        task.cancel()
    await idle()


def _spawn(key: Key) -> None:
    if not _loop:
        return
    _due.add(key)
    if key not in _tasks:
        _tasks[key] = asyncio.create_task(_run(key))
        _tasks[key].add_done_callback(lambda _: _ended(key))


async def _run(key: Key) -> None:
    name, subject = key
    _due.discard(key)
    try:
        await _jobs[name](subject)
    except Exception:
        logger.exception("job=%s subject=%s failed", name, subject)


def _ended(key: Key) -> None:
    del _tasks[key]
    if key in _due:
        _spawn(key)
