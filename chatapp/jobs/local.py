"""Jobs as tasks of this process. Those with the same name and subject run one at a time."""

import asyncio
import uuid
from functools import partial

from django.utils.module_loading import autodiscover_modules

from chatapp.jobs import registry
from chatapp.lib import handover

Key = tuple[str, str]

running: set[str] = set()
_tasks: dict[Key, asyncio.Task[None]] = {}
_due: set[Key] = set()
_loop: asyncio.AbstractEventLoop | None = None


def submit(name: str, subject: object = "", *, unless_running: bool = False) -> None:
    """Run it here and now, if this process runs jobs. One that is running may have read too early, so it runs again."""
    if _loop:
        handover.call_on(_loop, partial(_spawn, (name, str(subject)), unless_running))


def start() -> None:
    """Run jobs on the current event loop."""
    global _loop
    autodiscover_modules("jobs")
    _loop = asyncio.get_running_loop()


async def idle() -> None:
    """Wait until no job runs."""
    while _tasks:
        await asyncio.wait(list(_tasks.values()))


async def stop(after: float = 0) -> None:
    """Start no more jobs, and cancel those that have not ended in this many seconds."""
    global _loop
    _loop = None
    _due.clear()
    registry.cancel_paused()
    if _tasks:
        await asyncio.wait(list(_tasks.values()), timeout=after)
    for task in _tasks.values():
        task.cancel()
    await idle()


def _spawn(key: Key, unless_running: bool = False) -> None:
    if not _loop or (unless_running and key in _tasks):
        return
    _due.add(key)
    if key not in _tasks:
        _tasks[key] = asyncio.create_task(_run(key))
        _tasks[key].add_done_callback(lambda _: _ended(key))


async def _run(key: Key) -> None:
    _due.discard(key)
    running.add(run_id := uuid.uuid4().hex)
    try:
        await registry.run(*key, run_id)
    finally:
        running.discard(run_id)


def _ended(key: Key) -> None:
    del _tasks[key]
    if key in _due:
        _spawn(key)
