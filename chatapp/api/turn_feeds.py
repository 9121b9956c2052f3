"""One reader of a turn for all the event streams that follow it in this process.

It reads the database when it hears that the turn changed. Text comes with the live events, and needs no read.
"""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from django.db import InterfaceError, OperationalError

from chatapp import live
from chatapp.api.calls import CallOut, call_out
from chatapp.api.conversations import error_out
from chatapp.calls.models import Call
from chatapp.chats.models import Response, Turn
from chatapp.lib.threads import in_thread
from chatapp.live import topics

REST_SECONDS = 0.1  # a burst of changes costs one read
DATABASE_AWAY = {"status": 503, "detail": "The database cannot be reached. Connect again."}

logger = logging.getLogger(__name__)
_feeds: dict[UUID, "Feed"] = {}


@dataclass
class Snapshot:
    texts: dict[int, str] = field(default_factory=dict)  # by response
    streaming: set[int] = field(default_factory=set)
    calls: dict[UUID, dict[str, Any]] = field(default_factory=dict)
    status: dict[str, Any] = field(default_factory=dict)
    is_over: bool = False
    error: dict[str, Any] | None = None

    def add_text(self, event: live.Event) -> bool:
        """False if something before this text was missed."""
        pk, start = event["response"], event["start"]
        if pk not in self.texts:
            return False
        if pk not in self.streaming:
            return True
        known = self.texts[pk]
        if start > len(known):
            return False
        self.texts[pk] = known + event["text"][len(known) - start :]
        return True


def read(turn_id: UUID) -> Snapshot:
    # The turn's state is read before its contents, so that the end never comes with half an answer.
    if not (turn := Turn.objects.filter(pk=turn_id).first()):
        return Snapshot(error={"status": 404, "detail": "The conversation was deleted."})
    responses, calls = turn.kept_responses, list(turn.calls.all())
    streaming = {each.pk for each in responses if each.state == Response.State.STREAMING}
    return Snapshot(
        texts={each.pk: each.text for each in responses},
        streaming=streaming,
        calls={call.pk: CallOut.model_validate(call_out(call)).model_dump() for call in calls},
        status={"id": str(turn.pk), "state": turn.state, "error": error_out(turn), "notices": turn.notices},
        # After Stop, the last text and the outcome of a call that was sent are still to come.
        is_over=not (turn.is_open or streaming or any(call.state == Call.State.RUNNING for call in calls)),
    )


@dataclass(eq=False)
class Follower:
    snapshot: Snapshot | None = None  # none until a read that began after it joined
    stirred: asyncio.Event = field(default_factory=asyncio.Event)


class Feed:
    def __init__(self, turn: Turn, queue: asyncio.Lock) -> None:
        self.followers: set[Follower] = set()
        self._turn_id, self._queue = turn.pk, queue
        self._is_stale, self._stirred = True, asyncio.Event()
        self._additions: list[live.Event] = []
        self._subscription = live.Subscription(self._hear)
        self._subscription.follow({topics.EVERYONE, topics.conversation(turn.conversation_id), topics.text(turn.pk)})
        self._task = asyncio.create_task(self._run())

    def read_again(self) -> None:
        self._is_stale = True
        self._stirred.set()

    def close(self) -> None:
        self._subscription.close()
        self._task.cancel()

    def _hear(self, event: live.Event) -> None:
        if event["kind"] == "text":
            self._additions.append(event)
            self._stirred.set()
        elif event["kind"] in ("account", "missed", "shared") or event.get("turn") == str(self._turn_id):
            self.read_again()

    async def _run(self) -> None:
        snapshot = Snapshot()
        while await self._stirred.wait():
            self._stirred.clear()
            followers, additions, self._additions = list(self.followers), self._additions, []
            # Text is saved before it is announced, so a read that begins now holds all of these additions.
            if self._is_stale or not all(map(snapshot.add_text, additions)):
                self._is_stale = False
                snapshot = await self._read()
            for follower in followers:
                follower.snapshot = snapshot
                follower.stirred.set()
            await asyncio.sleep(REST_SECONDS)

    async def _read(self) -> Snapshot:
        try:
            async with self._queue:
                return await in_thread(read, self._turn_id)
        except (OperationalError, InterfaceError):
            return Snapshot(error=DATABASE_AWAY)
        except Exception:  # the streams would otherwise stay open and silent
            logger.exception("turn=%s could not be read for its event streams", self._turn_id)
            return Snapshot(error={"status": 500, "detail": "The turn could not be read. Connect again."})


@contextmanager
def following(turn: Turn, queue: asyncio.Lock) -> Iterator[Follower]:
    """`queue` is its owner's: see `Places.take`."""
    if turn.pk not in _feeds:
        _feeds[turn.pk] = Feed(turn, queue)
    feed, follower = _feeds[turn.pk], Follower()
    feed.followers.add(follower)
    feed.read_again()
    try:
        yield follower
    finally:
        feed.followers.remove(follower)
        if not feed.followers:
            _feeds.pop(turn.pk).close()
