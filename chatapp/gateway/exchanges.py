"""One request of an agent. It only watches the call's row, so whatever becomes of the request, the call is safe."""

import asyncio
import logging
from collections import Counter
from typing import Any
from uuid import UUID

from mcp.server.context import ServerRequestContext

from chatapp import jobs, live
from chatapp.accounts.models import Token
from chatapp.gateway import actions, comments, deliveries, standings
from chatapp.gateway.actions import Repeat, Submitted
from chatapp.gateway.deliveries import Delivery
from chatapp.gateway.standings import Standing
from chatapp.gateway.watching import Watch
from chatapp.lib.errors import Forbidden, Refused
from chatapp.lib.threads import in_thread
from chatapp.live import topics
from chatapp.servers.models import Tool

Context = ServerRequestContext[Any, Any]

IN_SCOPE = "sayso.exchange"

logger = logging.getLogger("chatapp.gateway")
_cancellable: Counter[tuple[int, str | int]] = Counter()  # the open requests, by agent and request id


class Cancelled(Refused):
    pass


class Exchange:
    def __init__(self, agent: Token, origin: str, label: str, body: bytes) -> None:
        self.agent, self.origin, self.label, self.body = agent, origin, label, body
        self.has_left = False  # The agent has disconnected, or has cancelled the request.
        self._may_have_left = False  # It has cancelled one of several requests with this id.
        self._request_id: str | int | None = None
        self._is_revoked = False
        self._submitting: asyncio.Future[Submitted] | None = None
        self._reply: Standing | None = None
        self._marks = comments.Marks()  # as the reply leaves them
        self._was_told = False
        self._delivery: Delivery | None = None
        self.watch = Watch(self.read)
        self._subscription = live.Subscription(self._hear)
        self._subscription.follow({topics.agent(agent.pk), topics.STOPPING})

    def heed_cancellation_of(self, request_id: str | int) -> None:
        self._request_id = request_id
        _cancellable[self.agent.pk, request_id] += 1

    async def submit(self, tool: Tool, arguments: dict[str, Any], key: str) -> Submitted:
        submitted = await self._submit(tool, arguments, key)
        if submitted.repeat == Repeat.REPLAYED:
            await asyncio.sleep(deliveries.NOTING_SECONDS)
            submitted = await self._submit(tool, arguments, key)
        return submitted

    async def _submit(self, tool: Tool, arguments: dict[str, Any], key: str) -> Submitted:
        """A disconnection cancels the handler, and `close` must still learn whether a call was stored."""
        self._check_wanted()
        self._submitting = asyncio.ensure_future(in_thread(actions.submit, self.agent, tool, arguments, key))
        return await asyncio.shield(self._submitting)

    async def read(self, call_id: UUID) -> Standing:
        self._check_wanted()
        standing = await in_thread(standings.read, self.agent, self.label, call_id)
        self._check_wanted()
        return standing

    async def withdraw(self, call_id: UUID) -> Standing:
        await self.read(call_id)  # It refuses any other agent's.
        await in_thread(actions.withdraw, call_id)
        return await self.read(call_id)

    async def add_note(self, call_id: UUID, text: str) -> str:
        await self.read(call_id)  # It refuses any other agent's.
        return await in_thread(comments.add_note, self.agent, call_id, text)

    def _check_wanted(self) -> None:
        if self._is_revoked:
            raise Forbidden("This agent was revoked.")
        if self.has_left:
            raise Cancelled("The request was cancelled. A call that was already sent runs on, and is not made twice.")

    async def replies_with(self, standing: Standing, *, is_task: bool = False) -> None:
        """A question counts as given from before the reply, since the agent's next wait can follow that at once."""
        self._reply, self._marks = standing, standing.marks_after_reply(is_task=is_task)
        if self._marks != standing.marks:
            await in_thread(comments.move_marks, standing.call.pk, standing.marks, self._marks)

    def is_reply(self, chunk: bytes) -> bool:
        """Whether this piece of the response is the one that names the call. Others are pings and progress."""
        return self._reply is not None and str(self._reply.call.pk).encode() in chunk

    def note_reply_sent(self) -> None:
        assert self._reply
        self._was_told = True
        if self._reply.is_over and self._reply.is_owed and not self._may_have_left:
            self._delivery = Delivery(self._reply.call.pk, self.agent.pk, self._request_id)

    async def close(self) -> None:
        self._subscription.close()
        if self._request_id is not None:
            _cancellable[self.agent.pk, self._request_id] -= 1
            if not _cancellable[self.agent.pk, self._request_id]:
                del _cancellable[self.agent.pk, self._request_id]
        if self._delivery:
            await self._delivery.noted
        if self._was_told:
            return
        try:
            if (lost := self._reply) and lost.marks != self._marks:
                await in_thread(comments.move_marks, lost.call.pk, self._marks, lost.marks)
            if self._submitting and self.has_left:
                submitted = await self._submitting
                await in_thread(actions.abandon, submitted.call.pk)
        except Refused:
            pass  # No call was made.
        except Exception as error:
            if not jobs.will_pass(error):
                raise
            logger.warning("agent=%s that it left a call could not be stored", self.agent.pk)

    def _hear(self, event: live.Event) -> None:
        if event["kind"] == "cancel":
            if self._request_id is None or event["request"] != self._request_id:
                return
            # Two programs that share a token both count their requests from 1, and there is no session to tell by.
            self._may_have_left = True
            self.has_left |= _cancellable[self.agent.pk, self._request_id] == 1
        self._is_revoked |= event["kind"] == "revoked"
        self.watch.hear(event)


def exchange_of(context: Context) -> Exchange:
    assert context.request
    exchange: Exchange = context.request.scope[IN_SCOPE]
    return exchange
