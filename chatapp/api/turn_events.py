"""A turn as a series of events. Each comes from comparing the turn with what the client has been told."""

import asyncio
import logging
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing, closing, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import InterfaceError, OperationalError

from chatapp import live
from chatapp.accounts.limits import TooOften
from chatapp.accounts.tokens import bearer_of
from chatapp.api.calls import CallOut, calls_out
from chatapp.api.conversations import error_out
from chatapp.api.sse import KEEP_ALIVE_SECONDS
from chatapp.calls.models import Call
from chatapp.chats.models import Response, Turn
from chatapp.lib.threads import in_thread
from chatapp.live import places, topics

Event = tuple[str, dict[str, Any]]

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
    if not (turn := Turn.objects.filter(pk=turn_id).select_related("conversation__owner", "run").first()):
        return Snapshot(error={"status": 404, "detail": "The conversation was deleted."})
    responses, calls = turn.kept_responses, list(turn.calls.all())
    streaming = {each.pk for each in responses if each.state == Response.State.STREAMING}
    return Snapshot(
        texts={each.pk: each.text for each in responses},
        streaming=streaming,
        calls={out.pk: CallOut.model_validate(out).model_dump() for out in calls_out(calls, turn.conversation.owner)},
        status={"id": str(turn.pk), "state": turn.state, "error": error_out(turn), "notices": turn.notices},
        # After Stop, the last text and the outcome of a call that was sent are still to come.
        # The run of a turn that has ended stays open for its kept calls.
        is_over=not (turn.run.is_open or streaming or any(call.state == Call.State.RUNNING for call in calls)),
    )


@dataclass(eq=False)
class Follower:
    snapshot: Snapshot | None = None  # none until a read that began after it joined
    stirred: asyncio.Event = field(default_factory=asyncio.Event)


class Feed:
    """One reader of a turn for all the event streams that follow it in this process.

    It reads the database when it hears that the turn changed. Text comes with the live events, and needs no read.
    """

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


@dataclass
class ClientState:
    """What one client knows of a turn."""

    _texts: dict[int, str] = field(default_factory=dict)
    _calls: dict[UUID, dict[str, Any]] = field(default_factory=dict)
    _status: dict[str, Any] = field(default_factory=dict)

    def news(self, now: Snapshot) -> list[Event]:
        if now.error:
            return [("error", now.error)]
        events = self._text_news({pk: text for pk, text in now.texts.items() if text})
        events += [("call", call) for pk, call in now.calls.items() if call != self._calls.get(pk)]
        if now.is_over:
            events.append(("end", now.status))
        elif now.status != self._status:
            events.append(("turn", now.status))
        self._calls, self._status = now.calls, now.status
        return events

    def _text_news(self, texts: dict[int, str]) -> list[Event]:
        events: list[Event] = []
        for pk in sorted(texts.keys() | self._texts.keys()):
            known, text = self._texts.get(pk), texts.get(pk, "")
            if known is None or not text.startswith(known):
                events.append(("message", {"id": pk, "text": text}))
            elif text != known:
                events.append(("text", {"id": pk, "text": text[len(known) :]}))
        self._texts = texts
        return events


def too_many() -> TooOften:
    cause = f"You can have at most {places.STREAMS.most} event streams open. Close one."
    return TooOften(cause, timedelta(seconds=1))


async def follow(turn: Turn, user_id: int, secret: str) -> AsyncGenerator[list[Event], None]:
    """Yields often enough for keep-alives, if need be nothing. Changes do not queue up for a reader who is slow."""
    try:
        with places.STREAMS.take(user_id) as queue:
            async with aclosing(_batches(turn, user_id, secret, queue)) as batches:
                async for events in batches:
                    yield events
                    if events and events[-1][0] in ("end", "error"):
                        return
    except places.Full:  # the view saw room, for this stream and for another
        yield [("error", {"status": TooOften.status, "detail": str(too_many())})]
    except (OperationalError, InterfaceError):
        yield [("error", DATABASE_AWAY)]


async def _batches(turn: Turn, user_id: int, secret: str, queue: asyncio.Lock) -> AsyncGenerator[list[Event], None]:
    client, token, is_token_in_doubt = ClientState(), None, True

    def hear(event: live.Event) -> None:
        nonlocal is_token_in_doubt
        if event["kind"] in ("account", "missed"):
            is_token_in_doubt = True
            follower.stirred.set()

    with following(turn, queue) as follower, closing(live.Subscription(hear)) as subscription:
        subscription.follow({topics.EVERYONE, topics.user(user_id)})
        while True:
            follower.stirred.clear()
            snapshot = follower.snapshot
            if is_token_in_doubt:
                is_token_in_doubt = False
                async with queue:
                    user = await in_thread(bearer_of, secret)
                token = user.api_token if user else None
            if not token or token.is_expired:
                yield [("error", {"status": 401, "detail": "The token no longer works."})]
            elif snapshot:
                yield client.news(snapshot)
            with suppress(TimeoutError):
                async with asyncio.timeout(KEEP_ALIVE_SECONDS):
                    await follower.stirred.wait()
