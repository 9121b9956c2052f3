"""Whether an agent got the outcome of a write. Until it has, its next identical call is taken for a retry."""

import asyncio
import logging
from uuid import UUID

from chatapp import jobs, live
from chatapp.gateway import actions
from chatapp.lib.threads import in_thread
from chatapp.live import topics

# A delivery is noted just after the outcome has left, so the agent's next call can come this much before the note.
NOTING_SECONDS = 0.3
CROSSING_SECONDS = 2  # for a cancellation that was on its way while the outcome was

logger = logging.getLogger("chatapp.gateway")
_writes: set[asyncio.Task[None]] = set()


class Delivery:
    def __init__(self, call_id: UUID, agent_id: int, request_id: str | int | None) -> None:
        """Make it when the outcome has left. `request_id` is for a request that a notification can cancel."""
        self._call_id, self._agent_id, self._request_id = call_id, agent_id, request_id
        self.noted = self._start_noting(owed_to=None)
        if request_id is not None:
            subscription = live.Subscription(self._hear)
            subscription.follow({topics.agent(agent_id)})
            asyncio.get_running_loop().call_later(CROSSING_SECONDS, subscription.close)

    def _hear(self, event: live.Event) -> None:
        if event["kind"] == "cancel" and event["request"] == self._request_id:
            self._start_noting(self._agent_id, after=self.noted)  # A client drops the answer to what it has cancelled.

    def _start_noting(self, owed_to: int | None, after: asyncio.Task[None] | None = None) -> asyncio.Task[None]:
        task = asyncio.create_task(self._note(owed_to, after))
        _writes.add(task)
        task.add_done_callback(_writes.discard)
        return task

    async def _note(self, owed_to: int | None, after: asyncio.Task[None] | None) -> None:
        if after:
            await after
        try:
            await in_thread(actions.owe, self._call_id, owed_to)
        except Exception as error:
            if not jobs.will_pass(error):
                raise
            logger.warning("call=%s its delivery to the agent could not be stored", self._call_id)
