"""This process's connections to servers that keep state in a session, such as a browser or a local program.

The rows in `kept_sessions` say which session a call goes in. A connection stays open between calls, because a program
ends with it, and some servers end a session that does not answer their pings.
"""

import asyncio
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from django.db import DatabaseError

from chatapp import live
from chatapp.lib.threads import in_thread
from chatapp.live import topics
from chatapp.servers import kept_sessions
from chatapp.servers.auth.access import Access
from chatapp.servers.kept_sessions import Place
from chatapp.servers.mcp import spares
from chatapp.servers.mcp.sessions import Session
from chatapp.servers.mcp.wire import Ticket
from chatapp.servers.models import KeptSession

LOOK_SECONDS = 60  # how often a connection reads its row, in case it has missed the event that releases it
# A server sends its pings and questions on one stream only, so the last worker needs a moment to close its own.
HANDOVER_SECONDS = 0.1

_pool: dict[Place, "_Pooled"] = {}
_endings: set[asyncio.Task[None]] = set()


@asynccontextmanager
async def lend(place: Place, access: Access) -> AsyncIterator[Session]:
    """A session for one call. Calls with the same place share one, if the server keeps any."""
    if not access.server.keeps_session:
        async with spares.lend(place.user_id, access) as session:
            yield session
        return
    if place not in _pool:
        _pool[place] = _Pooled(place, access)
    async with _pool[place].borrow(access) as session:
        yield session


async def keep(session: Session, *, only_reads: bool = False) -> bool:
    """For a lent session that is open, when a call is about to go in it. True if it replaces one that was lost."""
    if not isinstance(session, _Pooled):
        return False
    if not session.ticket:  # The server has stopped keeping sessions since it was listed.
        await in_thread(kept_sessions.forget, KeptSession.objects.filter(**session.place._asdict()))
        return False
    ticket, was_lost = await in_thread(
        kept_sessions.keep, session.place, session.access, session.name, session.found, session.ticket, only_reads
    )
    await session.switch_to(ticket, session.access)
    return was_lost


async def end_unwanted() -> list[Place]:
    """For the sweep. A connection ends its own session, but after a restart a session has none."""
    ours = {session.name for session in _pool.values()}
    ended = await in_thread(kept_sessions.end_unwanted)
    for _, holder, ticket, access in ended:
        if access and holder not in ours:
            session = Session(access)
            await session.switch_to(ticket, access)
            ending = asyncio.create_task(session.end())
            _endings.add(ending)
            ending.add_done_callback(_endings.discard)
    return [each.place for each in ended]


async def close_all() -> None:
    """For a process that stops. Its local programs end, and another process can resume its other sessions."""
    watchers = [session.watcher for session in _pool.values()]
    for watcher in watchers:
        watcher.cancel()
    await asyncio.gather(*watchers, spares.close_all(), return_exceptions=True)


class _Pooled(Session):
    """Calls take turns on it. It leaves the pool when its row no longer names it as the holder."""

    def __init__(self, place: Place, access: Access) -> None:
        super().__init__(access)
        self.place, self.name = place, uuid.uuid4().hex
        self.found: Ticket | None = None  # what the row said when this was last lent
        self._lock, self._borrowers = asyncio.Lock(), 0
        self._should_look = asyncio.Event()
        self.watcher = asyncio.create_task(self._watch())

    @asynccontextmanager
    async def borrow(self, access: Access) -> AsyncIterator[Session]:
        self._borrowers += 1
        is_held = False
        try:
            async with self._lock:
                self.found = await in_thread(kept_sessions.ticket_at, self.place, access)
                await self.switch_to(self.found, access)
                if self.can_resume and await in_thread(kept_sessions.take_over, self.place, self.name):
                    await asyncio.sleep(HANDOVER_SECONDS)
                yield self
                with suppress(DatabaseError):  # The call's answer must not be lost for this.
                    if not self.is_open and not self.can_resume:  # Cancel or a time limit has closed it.
                        await in_thread(kept_sessions.expire, KeptSession.objects.filter(holder=self.name))
                    is_held = await in_thread(kept_sessions.start_idling, self.name)
        finally:
            self._borrowers -= 1
            if not is_held:
                self._should_look.set()

    async def _watch(self) -> None:
        subscription = live.Subscription(lambda _: self._should_look.set())
        subscription.follow({topics.session(self.name)})
        try:
            while True:
                with suppress(TimeoutError):
                    async with asyncio.timeout(LOOK_SECONDS):
                        await self._should_look.wait()
                self._should_look.clear()
                with suppress(DatabaseError):
                    if await self._close_if_released() and not self._borrowers:
                        return
        finally:
            subscription.close()
            del _pool[self.place]
            await self.close()

    async def _close_if_released(self) -> bool:
        async with self._lock:
            if await in_thread(KeptSession.objects.filter(holder=self.name).exists):
                return False
            if await in_thread(kept_sessions.ticket_at, self.place) == self.ticket:
                await self.close()  # Another worker goes on with the session.
            else:
                await self.end()
            return True
