"""Waiting for a call's row to change, and passing on its progress meanwhile."""

import asyncio
import math
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from uuid import UUID

from chatapp import jobs, live
from chatapp.calls.models import Call
from chatapp.gateway.standings import Standing

Report = Callable[[float, float | None, str | None], Awaitable[None]]  # how much is done, of what total, in what words

LOOK_SECONDS = 2  # how often a call that is on its way is read, in case an event is lost
PARTING_SECONDS = 3  # for such a call, when this process is stopping


class Watch:
    """It hears of all its agent's calls from the start, since news can come before the request has its call's id."""

    def __init__(self, read: Callable[[UUID], Awaitable[Standing]]) -> None:
        self._read = read
        self._call_id = ""
        self._early_states: dict[str, str] = {}
        self._progress: deque[live.Event] = deque(maxlen=100)
        self._done = -math.inf
        self._stops_at = math.inf
        self._news = asyncio.Event()

    def hear(self, event: live.Event) -> None:
        if self._call_id and event.get("call", self._call_id) != self._call_id:
            return
        if event["kind"] == "changed" and not self._call_id:
            self._early_states[event["call"]] = event["state"]
            return
        if event["kind"] == "progress":
            self._progress.append(event)
        if event["kind"] == "stopping":
            self._stops_at = asyncio.get_running_loop().time() + PARTING_SECONDS
        self._news.set()

    async def until(
        self, call_id: UUID, is_enough: Callable[[Standing], bool], report: Report, seconds: float = math.inf
    ) -> Standing:
        """Or until the call is over, or the time is up."""
        now = asyncio.get_running_loop().time
        deadline, self._call_id = now() + seconds, str(call_id)
        if self._early_states.get(self._call_id) == Call.State.APPROVED:
            await self._wait_for_news(min(deadline, now() + LOOK_SECONDS))  # It has only just set out.
        while True:
            self._news.clear()
            deadline = min(deadline, self._stops_at)
            is_late = now() >= deadline
            standing = await self._look(call_id, may_fail=not is_late)
            await self._pass_on_progress(report)
            if standing and (standing.is_over or is_late or is_enough(standing)):
                return standing
            if not standing or not standing.waits_for:
                await self._wait_for_news(min(deadline, now() + LOOK_SECONDS))
            elif self._stops_at < math.inf:
                return standing
            else:
                await self._wait_for_news(deadline)

    async def _wait_for_news(self, at_the_latest: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout_at(at_the_latest):
                await self._news.wait()

    async def _look(self, call_id: UUID, *, may_fail: bool) -> Standing | None:
        """None while the database is away."""
        try:
            return await self._read(call_id)
        except Exception as error:
            if may_fail and jobs.will_pass(error):
                return None
            raise

    async def _pass_on_progress(self, report: Report) -> None:
        """MCP wants each report to show more than the last, and a server starts again with each attempt."""
        while self._progress:
            event = self._progress.popleft()
            if event["call"] == self._call_id and self._done < event["done"] < math.inf:
                self._done, total = event["done"], event["total"]
                await report(self._done, total if total and math.isfinite(total) else None, event["words"] or None)
