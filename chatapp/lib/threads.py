import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from typing import Any, ParamSpec, TypeVar
from weakref import WeakKeyDictionary

from asgiref.sync import sync_to_async
from django.conf import settings
from django.db import connection

from chatapp.lib.patience import our_own_time

P = ParamSpec("P")
R = TypeVar("R")


# Two threads that both have work hand the interpreter back and forth at every query and write, which can double what
# the work costs. So the loop blocks for up to this long. With PostgreSQL a thread mostly waits, and the loop goes on.
STAND_ASIDE_SECONDS = 0.015
MOST_IDLE = 32  # After a burst, the other threads end.


class _Threads(ThreadPoolExecutor):
    """As many as the pools ask for. The one that worked last works next, since its memory is still at hand."""

    def __init__(self) -> None:
        super().__init__(1)  # It never starts a thread itself.
        self._idle: list[ThreadPoolExecutor] = []

    def submit(self, function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> Future[R]:
        try:
            thread = self._idle.pop()
        except IndexError:
            thread = ThreadPoolExecutor(1, "sayso")

        def work() -> R:
            try:
                return function(*args, **kwargs)
            finally:
                if len(self._idle) < MOST_IDLE:
                    self._idle.append(thread)
                else:
                    connection.close()
                    thread.shutdown(wait=False)

        future = thread.submit(work)
        if not settings.DATABASE_URL:
            with suppress(TimeoutError):
                future.exception(STAND_ASIDE_SECONDS)
        return future


_threads = _Threads()


class _Pool:
    """Work waits on the event loop, not for a thread. So a loop that falls behind starts less, and streams catch up."""

    def __init__(self, size: int, *, may_call_back: bool = False) -> None:
        """`may_call_back` is for work that uses `async_to_sync`, or the time zone that its task has activated."""
        self._size, self._may_call_back = size, may_call_back
        self._lines: WeakKeyDictionary[object, tuple[asyncio.Semaphore, asyncio.Lock]] = WeakKeyDictionary()

    async def run(self, function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        def work() -> R:
            try:
                return function(*args, **kwargs)
            finally:
                connection.close_if_unusable_or_obsolete()  # as after a request: either database keeps it for reuse

        if (loop := asyncio.get_running_loop()) not in self._lines:
            self._lines[loop] = (asyncio.Semaphore(self._size), asyncio.Lock())
        places, turnstile = self._lines[loop]
        with our_own_time():
            async with places:
                async with turnstile:
                    await asyncio.sleep(0)  # The loop does all else that is due between two starts.
                if self._may_call_back:
                    return await sync_to_async(work, thread_sensitive=False, executor=_threads)()
                future = _threads.submit(copy_context().run, work)
                return future.result() if future.done() else await asyncio.wrap_future(future)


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
in_thread = _Pool(8).run
# For bringing open pages up to date. A thousand of those must not stand before a call.
in_page_thread = _Pool(3).run
in_request_thread = _Pool(1000, may_call_back=True).run
