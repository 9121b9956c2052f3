"""A turn as a series of events. Each comes from comparing the turn with what the client has been told."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing, closing, suppress
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import InterfaceError, OperationalError

from chatapp import live
from chatapp.accounts.actions import bearer_of
from chatapp.accounts.limits import TooOften
from chatapp.api import turn_feeds
from chatapp.api.sse import KEEP_ALIVE_SECONDS
from chatapp.chats.models import Turn
from chatapp.lib.threads import in_thread
from chatapp.live import places, topics

Event = tuple[str, dict[str, Any]]


@dataclass
class ClientState:
    """What one client knows of a turn."""

    _texts: dict[int, str] = field(default_factory=dict)
    _calls: dict[UUID, dict[str, Any]] = field(default_factory=dict)
    _status: dict[str, Any] = field(default_factory=dict)

    def news(self, now: turn_feeds.Snapshot) -> list[Event]:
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
        yield [("error", turn_feeds.DATABASE_AWAY)]


async def _batches(turn: Turn, user_id: int, secret: str, queue: asyncio.Lock) -> AsyncGenerator[list[Event], None]:
    client, token, is_token_in_doubt = ClientState(), None, True

    def hear(event: live.Event) -> None:
        nonlocal is_token_in_doubt
        if event["kind"] in ("account", "missed"):
            is_token_in_doubt = True
            follower.stirred.set()

    with turn_feeds.following(turn, queue) as follower, closing(live.Subscription(hear)) as subscription:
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
