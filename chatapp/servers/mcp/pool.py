"""One session for a turn's calls to a server that keeps state in it, such as a browser or a local program.

It ends when the turn ends or starts to wait for a person. The calls take turns on it.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from chatapp import live
from chatapp.live import topics
from chatapp.servers.auth.access import Access
from chatapp.servers.mcp.sessions import Session

IDLE_SECONDS = 300

_kept: dict[object, "_Kept"] = {}
_closing: set[asyncio.Task[object]] = set()


class _Kept:
    def __init__(self, key: object, turn_id: object, access: Access) -> None:
        self.key, self.session, self.lock, self.users = key, Session(access), asyncio.Lock(), 0
        self._timer: asyncio.TimerHandle | None = None
        self._subscription = live.Subscription(lambda event: self.drop() if event["kind"] == "rest" else None)
        self._subscription.follow({topics.turn(turn_id)})

    def release(self) -> None:
        self.users -= 1
        if self._timer:
            self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(IDLE_SECONDS, self.drop)

    def drop(self) -> None:
        if not self.users and _kept.get(self.key) is self:
            del _kept[self.key]
            self._subscription.close()
            task = asyncio.create_task(self.session.close())
            _closing.add(task)
            task.add_done_callback(_closing.discard)


@asynccontextmanager
async def lend(turn_id: object, access: Access) -> AsyncIterator[Session]:
    server, account = access.server, access.account
    if not server.keeps_session:
        async with Session(access) as session:
            yield session
        return
    key = (
        turn_id,
        server.pk,
        server.destination,
        server.endpoint,
        access.allow_private,
        account and account.signed_in_at,
    )
    kept = _kept[key] = _kept.get(key) or _Kept(key, turn_id, access)
    kept.users += 1
    try:
        async with kept.lock:
            yield kept.session
    finally:
        kept.release()
