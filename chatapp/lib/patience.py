"""A time limit for someone else's answer, which does not count the time that we take ourselves.

A plain timeout blames a healthy server when our event loop falls behind, or our work waits for a thread.
"""

import asyncio
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import Any, Self, TypeVar

T = TypeVar("T")

STEPS = 40  # however late the loop comes to a step, it counts as one

_delays: ContextVar["Delays"] = ContextVar("delays")


class Delays:
    """How many waits of our own making hold up some tasks just now."""

    count = 0

    @staticmethod
    def current() -> "Delays":
        return _delays.get(None) or Delays()

    def start(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """A task whose waits count here, as do those of the tasks that it starts."""
        context = copy_context()
        context.run(_delays.set, self)
        return asyncio.create_task(work, context=context)


@contextmanager
def our_own_time() -> Iterator[None]:
    """Stops the clock of each `Patience` that waits for this task."""
    delays = Delays.current()
    delays.count += 1
    try:
        yield
    finally:
        delays.count -= 1


class Patience:
    """Use it like `asyncio.timeout`, around a wait for tasks that `delays` started."""

    def __init__(self, seconds: float, delays: Delays) -> None:
        self._seconds, self._delays, self._timeout = seconds, delays, asyncio.timeout(None)
        self._next_step: asyncio.TimerHandle | None = None
        self._is_waiting = False

    async def __aenter__(self) -> Self:
        await self._timeout.__aenter__()
        self._is_waiting = True
        self.allow(self._seconds)
        return self

    async def __aexit__(self, *error: Any) -> None:
        self.allow(None)
        self._is_waiting = False
        await self._timeout.__aexit__(*error)

    def allow(self, seconds: float | None) -> None:
        """Wait this long from now. None stops the clock."""
        if self._next_step:
            self._next_step.cancel()
        if seconds is not None and self._is_waiting:
            self._count(seconds / STEPS, STEPS)

    def _count(self, step: float, left: int) -> None:
        if left and step:
            self._next_step = asyncio.get_running_loop().call_later(step, self._take_step, step, left)
        elif not self._timeout.expired():
            self._timeout.reschedule(0)

    def _take_step(self, step: float, left: int) -> None:
        if not self._delays.count:
            left -= 1
        self._count(step, left)
