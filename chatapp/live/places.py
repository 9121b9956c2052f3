"""Bounding what one person's open connections cost a process. Each process counts its own."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

MOST_STREAMS = 100
MOST_SOCKETS = 100


class Full(Exception):
    pass


@dataclass
class _Held:
    count: int = 0
    queue: asyncio.Lock = field(default_factory=asyncio.Lock)


class Places:
    def __init__(self, most: int) -> None:
        self.most = most
        self._held: dict[int, _Held] = {}

    def is_full(self, user_id: int) -> bool:
        return self._held.get(user_id, _Held()).count >= self.most

    @contextmanager
    def take(self, user_id: int) -> Iterator[asyncio.Lock]:
        """Call this on the event loop. Raises Full.

        All of a person's connections get the same lock, to hold while they use a thread. So they queue behind each
        other, and someone else waits for one of them at most.
        """
        if self.is_full(user_id):
            raise Full
        held = self._held.setdefault(user_id, _Held())
        held.count += 1
        try:
            yield held.queue
        finally:
            held.count -= 1
            if not held.count:
                del self._held[user_id]


STREAMS = Places(MOST_STREAMS)
SOCKETS = Places(MOST_SOCKETS)
