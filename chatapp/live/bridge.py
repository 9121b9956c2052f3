"""Carrying events between processes, through Redis. It stores nothing, so an outage loses nothing but time."""

import asyncio
import json
import logging
import uuid
from collections import deque
from contextlib import suppress

import redis
from django.conf import settings
from redis.asyncio import Redis
from redis.asyncio.client import PubSub
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from chatapp import live
from chatapp.lib.digest import digest
from chatapp.live import topics

BEAT_SECONDS = 2  # also how often pages read the database while Redis is away
SILENCE_SECONDS = 3 * BEAT_SECONDS
MOST_WAITING = 50_000
MISSED = {"kind": "missed"}

logger = logging.getLogger("chatapp.live")


def _channel() -> str:
    """All events share it but frames, which are many: a conversation's go only to the processes that show it."""
    return f"sayso.{digest('live')[:12]}."  # the hash keeps apart two installations on one Redis


def tell_everyone(kind: str) -> None:
    """For a command, which has no bridge of its own."""
    with suppress(redis.RedisError), redis.Redis.from_url(settings.REDIS_URL, socket_timeout=SILENCE_SECONDS) as client:
        client.publish(_channel(), json.dumps(["", topics.EVERYONE, {"kind": kind}]))


def _heed_cancellation() -> None:
    """On Python 3.11, redis-py's timeouts swallow one that comes just as a command ends, and the task would live on."""
    if (task := asyncio.current_task()) and task.cancelling():
        raise asyncio.CancelledError


class Bridge:
    def __init__(self) -> None:
        self._name = uuid.uuid4().hex
        self._outbox: deque[tuple[str, live.Event]] = deque(maxlen=MOST_WAITING)
        self._stirred = asyncio.Event()
        self._is_up: bool | None = None

    def forward(self, topic: str, event: live.Event) -> None:
        self._outbox.append((topic, event))
        self._stirred.set()

    async def run(self) -> None:
        live.connect(self.forward)
        while True:
            try:
                await self._stay_connected()
            except* (redis.RedisError, OSError) as errors:
                if self._is_up is not False:
                    logger.warning("Redis cannot be reached, so pages are updated slowly: %r", errors.exceptions[0])
            except* Exception:  # nothing would start this again, and pages and Stop would go deaf
                logger.exception("An event could not be carried.")
            self._is_up = False
            live.deliver_to_all(MISSED)
            await asyncio.sleep(BEAT_SECONDS)

    async def _stay_connected(self) -> None:
        # A silent reconnection would hide that events were missed.
        client = Redis.from_url(settings.REDIS_URL, retry=Retry(NoBackoff(), 0), socket_connect_timeout=BEAT_SECONDS)
        async with client, client.pubsub() as feed, asyncio.TaskGroup() as tasks:
            await feed.subscribe(_channel())
            if self._is_up is False:
                logger.info("Redis is back.")
                self._outbox.clear()
                self.forward("", MISSED)
                live.deliver_to_all(MISSED)
            self._is_up = True
            tasks.create_task(self._read(feed))
            tasks.create_task(self._write(client, feed))
            tasks.create_task(self._beat())

    async def _read(self, feed: PubSub) -> None:
        """Each process hears at least its own beat."""
        while message := await feed.get_message(timeout=SILENCE_SECONDS):
            _heed_cancellation()
            if message["type"] != "message":
                continue
            sender, topic, event = json.loads(message["data"])
            if sender != self._name and topic:
                live.deliver(topic, event)
            elif sender != self._name:
                live.deliver_to_all(event)
        raise TimeoutError("Redis has gone silent")

    async def _write(self, client: Redis, feed: PubSub) -> None:
        shown: set[str] = set()
        shared = _channel()
        while await self._stirred.wait():
            self._stirred.clear()
            events = [*self._outbox]
            self._outbox.clear()
            # Before a page's request for the text so far goes out.
            if any(event["kind"] in ("resend", "beat") for _, event in events):
                before, shown = shown, set(filter(topics.has_frames, live.followed()))
                if new := shown - before:
                    await feed.subscribe(*(shared + topic for topic in new))
                if gone := before - shown:
                    await feed.unsubscribe(*(shared + topic for topic in gone))
            async with client.pipeline(transaction=False) as batch:
                for topic, event in events:
                    channel = shared + topic if event["kind"] == "frame" else shared
                    batch.publish(channel, json.dumps([self._name, topic, event]))
                await batch.execute()
            _heed_cancellation()

    async def _beat(self) -> None:
        while True:
            self.forward("nobody", {"kind": "beat"})
            await asyncio.sleep(BEAT_SECONDS)
