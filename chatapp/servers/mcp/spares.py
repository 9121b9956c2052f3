"""Connections to servers that keep no session, left open for the same person's next call.

That call then needs no handshake. It still lists the server first, which is also how a dead connection shows.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from chatapp.lib.digest import digest
from chatapp.servers.auth.access import Access
from chatapp.servers.mcp.sessions import Session

IDLE_SECONDS = 60
MOST_SPARE = 100

_spare: dict[str, tuple[Session, asyncio.TimerHandle]] = {}  # the oldest first
_closing: set[asyncio.Task[object]] = set()


@asynccontextmanager
async def lend(user_id: int, access: Access) -> AsyncIterator[Session]:
    """Nobody gets another person's, since a connection keeps the cookies that it is given."""
    key = _key(user_id, access)
    session = _take(key) or Session(access)
    session.access = access
    try:
        yield session
    except BaseException:
        await session.close()
        raise
    if session.is_open and not session.ticket and key not in _spare:
        _spare[key] = (session, asyncio.get_running_loop().call_later(IDLE_SECONDS, _close, key))
        if len(_spare) > MOST_SPARE:
            _close(next(iter(_spare)))
    else:
        await session.close()


async def close_all() -> None:
    for key in list(_spare):
        _close(key)
    await asyncio.gather(*_closing)


def _key(user_id: int, access: Access) -> str:
    """Of all that a connection is opened with."""
    server, account = access.server, access.account
    address = (server.pk, server.destination, server.final_url, server.transport, access.allow_private)
    return digest(user_id, *address, server.masked_fields, access.token, str(account and account.signed_in_at))


def _take(key: str) -> Session | None:
    if key not in _spare:
        return None
    session, timer = _spare.pop(key)
    timer.cancel()
    return session


def _close(key: str) -> None:
    if session := _take(key):
        closing: asyncio.Task[object] = asyncio.create_task(session.close())
        _closing.add(closing)
        closing.add_done_callback(_closing.discard)
