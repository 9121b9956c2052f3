"""Telling open pages that something changed.

Channels' in-memory layer walks every socket for every message and drops bursts, so listeners are called directly.
"""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

from django.db import transaction

from chatapp.lib import handover

Event = dict[str, Any]
Listener = Callable[[Event], None]

_listeners: defaultdict[str, set[Listener]] = defaultdict(set)
_loop: asyncio.AbstractEventLoop | None = None
_forward: Callable[[str, Event], None] | None = None


class Subscription:
    """Calls a listener, on the event loop, for each event on the topics that it follows."""

    def __init__(self, listener: Listener) -> None:
        global _loop
        _loop = asyncio.get_running_loop()
        self._listener: Listener | None = listener
        self._topics: set[str] = set()

    def follow(self, topics: set[str]) -> None:
        if not self._listener:
            return
        for topic in self._topics - topics:
            _listeners[topic].discard(self._listener)
            if not _listeners[topic]:
                del _listeners[topic]
        for topic in topics:
            _listeners[topic].add(self._listener)
        self._topics = topics

    def close(self) -> None:
        self.follow(set())
        self._listener = None  # Its owner holds this too, and would wait for a full collection to be freed.


def connect(forward: Callable[[str, Event], None]) -> None:
    """Hand each event on, for other processes. Call this on the event loop."""
    global _loop, _forward
    _loop, _forward = asyncio.get_running_loop(), forward


def followed() -> list[str]:
    return list(_listeners)


def deliver(topic: str, event: Event) -> None:
    """To this process's listeners alone."""
    for listener in list(_listeners.get(topic, ())):
        listener(event)


def deliver_to_all(event: Event) -> None:
    for listener in set().union(*_listeners.values()):
        listener(event)


def send(topic: str, event: Event) -> None:
    """Publish at once. Call this on the event loop."""
    if _forward:
        _forward(topic, event)
    deliver(topic, event)


def publish(topic: str, kind: str, **fields: object) -> None:
    """Publish from any thread, once the current transaction commits."""

    def hand_over() -> None:
        if _loop:
            handover.call_on(_loop, partial(send, topic, {"kind": kind, **fields}))

    transaction.on_commit(hand_over)
