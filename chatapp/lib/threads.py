import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Any, ParamSpec, TypeVar
from weakref import WeakKeyDictionary

from asgiref.sync import sync_to_async
from django.db import connection

from chatapp.lib.patience import our_own_time

P = ParamSpec("P")
R = TypeVar("R")


class _Pool:
    """Work waits on the event loop, not in the pool. So a loop that falls behind starts less, and streams catch up."""

    def __init__(self, name: str, size: int) -> None:
        self._threads, self._size = ThreadPoolExecutor(size, name), size
        self._places: WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Semaphore] = WeakKeyDictionary()

    async def run(self, function: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
        def work() -> R:
            try:
                return function(*args, **kwargs)
            finally:
                connection.close_if_unusable_or_obsolete()  # as after a request: either database keeps it for reuse

        with our_own_time():
            async with self._places.setdefault(asyncio.get_running_loop(), asyncio.Semaphore(self._size)):
                return await sync_to_async(work, thread_sensitive=False, executor=self._threads)()


async def in_own_thread(function: Callable[[], R]) -> R:
    """For work that mostly waits, and limits its own time. In a pool it would keep other work waiting too."""
    thread = ThreadPoolExecutor(1, "waiting")
    try:
        return await asyncio.get_running_loop().run_in_executor(thread, copy_context().run, function)
    finally:
        thread.shutdown(wait=False)


async def until_either(work: Awaitable[Any], interruption: Awaitable[Any]) -> None:
    """The one that has not ended by then is cancelled. An error of `work` is raised."""
    tasks = [asyncio.ensure_future(work), asyncio.ensure_future(interruption)]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
    if not tasks[0].cancelled():
        tasks[0].result()


# For code that uses the database. Channels would run it all on one thread, where one slow query stalls everyone.
in_thread = _Pool("database", 8).run
# For bringing open pages up to date. A thousand of those must not stand before a call.
in_page_thread = _Pool("pages", 3).run
in_request_thread = _Pool("requests", 200).run
