"""One request of an agent. It only watches the call's row, so whatever becomes of the request, the call is safe."""

import asyncio
import logging
import math
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any
from uuid import UUID

from mcp.server.context import ServerRequestContext

from chatapp import jobs, live
from chatapp.accounts.models import Token
from chatapp.gateway import actions, standings
from chatapp.gateway.actions import Repeat, Submitted
from chatapp.gateway.standings import Standing
from chatapp.lib.errors import Forbidden, Refused
from chatapp.lib.threads import in_thread
from chatapp.live import topics
from chatapp.servers.models import Tool

Context = ServerRequestContext[Any, Any]
Report = Callable[[float, float | None, str | None], Awaitable[None]]  # how much is done, of what total, in what words

IN_SCOPE = "sayso.exchange"
LOOK_SECONDS = 2  # how often a call that is on its way is read, in case an event is lost
# A delivery is noted just after the outcome has left, so the agent's next call can come before the note.
DELIVERY_SECONDS = 0.3

logger = logging.getLogger("chatapp.gateway")


class Cancelled(Refused):
    pass


class Exchange:
    def __init__(self, agent: Token, origin: str, label: str, body: bytes) -> None:
        self.agent, self.origin, self.label, self.body = agent, origin, label, body
        self.request_id: str | int | None = None  # by which a notification can cancel it
        self.has_left = False  # The agent has disconnected, or has cancelled the request.
        self._is_revoked = False
        self._submitting: asyncio.Future[Submitted] | None = None
        self._reply: Standing | None = None
        self._was_told = False
        self._noting: asyncio.Future[None] | None = None
        self._watched: UUID | None = None
        self._progress: deque[live.Event] = deque(maxlen=100)
        self._done = -math.inf
        self._news = asyncio.Event()
        self._subscription = live.Subscription(self._hear)
        self._subscription.follow({topics.agent(agent.pk)})

    async def submit(self, tool: Tool, arguments: dict[str, Any], key: str) -> Submitted:
        submitted = await self._submit(tool, arguments, key)
        if submitted.repeat == Repeat.REPLAYED:
            await asyncio.sleep(DELIVERY_SECONDS)
            submitted = await self._submit(tool, arguments, key)
        return submitted

    async def _submit(self, tool: Tool, arguments: dict[str, Any], key: str) -> Submitted:
        """A disconnection cancels the handler, and `close` must still learn whether a call was stored."""
        self._check_wanted()
        self._submitting = asyncio.ensure_future(in_thread(actions.submit, self.agent, tool, arguments, key))
        return await asyncio.shield(self._submitting)

    async def withdraw(self, call_id: UUID) -> Standing:
        await in_thread(standings.read, self.agent, call_id)  # It refuses any other agent's.
        await in_thread(actions.withdraw, call_id)
        return await in_thread(standings.read, self.agent, call_id)

    async def watch(
        self,
        call_id: UUID,
        is_enough: Callable[[Standing], bool],
        report: Report,
        seconds: float | None = None,
    ) -> Standing:
        """Until the call is over, or `is_enough`, or the time is up."""
        loop = asyncio.get_running_loop()
        deadline = None if seconds is None else loop.time() + seconds
        self._watched = call_id
        self._subscription.follow({topics.agent(self.agent.pk), topics.run(call_id)})
        while True:
            self._news.clear()
            is_late = deadline is not None and loop.time() >= deadline
            standing = await self._read(call_id, may_fail=not is_late)
            await self._pass_on_progress(call_id, report)
            if standing and (standing.is_over or is_late or is_enough(standing)):
                return standing
            until = deadline
            if not standing or not standing.waits_for or not deadline:
                until = min(filter(None, [deadline, loop.time() + LOOK_SECONDS]))
            with suppress(TimeoutError):
                async with asyncio.timeout_at(until):
                    await self._news.wait()

    async def _pass_on_progress(self, call_id: UUID, report: Report) -> None:
        """MCP wants each report to show more than the last, and a server starts again with each attempt."""
        while self._progress:
            event = self._progress.popleft()
            if event["call"] == str(call_id) and self._done < event["done"] < math.inf:
                self._done, total = event["done"], event["total"]
                await report(self._done, total if total and math.isfinite(total) else None, event["words"] or None)

    async def _read(self, call_id: UUID, *, may_fail: bool) -> Standing | None:
        """None while the database is away."""
        self._check_wanted()
        try:
            standing = await in_thread(standings.read, self.agent, call_id)
        except Exception as error:
            if may_fail and jobs.will_pass(error):
                return None
            raise
        self._check_wanted()
        return standing

    def _check_wanted(self) -> None:
        if self._is_revoked:
            raise Forbidden("This agent was revoked.")
        if self.has_left:
            raise Cancelled("The request was cancelled.")

    def replies_with(self, standing: Standing) -> None:
        self._reply = standing

    def note_sent(self, chunk: bytes) -> None:
        """For each piece of the response that was written while the agent was there."""
        if self._reply and not self._was_told and str(self._reply.call.pk).encode() in chunk:
            self._was_told = True
            if self._reply.is_over and self._reply.is_owed:
                self._noting = asyncio.ensure_future(in_thread(actions.note_delivery, self._reply.call.pk))

    async def close(self) -> None:
        self._subscription.close()
        try:
            if self._noting:
                await self._noting
            if self._submitting and self.has_left and not self._was_told:
                with suppress(Refused):
                    submitted = await self._submitting
                    await in_thread(actions.abandon, submitted.call.pk)
        except Exception as error:
            if not jobs.will_pass(error):
                raise
            # Either way the call stands, and a retry finds it.
            logger.warning("agent=%s the end of a request could not be stored", self.agent.pk)

    def _hear(self, event: live.Event) -> None:
        if event["kind"] == "progress":
            if self._watched and event["call"] != str(self._watched):
                return
            self._progress.append(event)  # The first can come before the request has learnt its call's id.
        elif event["kind"] == "cancel":
            if self.request_id is None or event["request"] != self.request_id:
                return
            self.has_left = True
        self._is_revoked |= event["kind"] == "revoked"
        self._news.set()


def exchange_of(context: Context) -> Exchange:
    assert context.request
    exchange: Exchange = context.request.scope[IN_SCOPE]
    return exchange
