"""What a chat waits for before it can use a server. In one process, all who need the same errand share it.

The listing just before a call is no errand: it has to be newer than the call's approval.
"""

import asyncio
from typing import Literal

from chatapp.accounts.models import User
from chatapp.lib.patience import Delays, Patience
from chatapp.lib.threads import in_thread
from chatapp.servers.auth import oauth, sign_in
from chatapp.servers.auth.access import Access
from chatapp.servers.listings import check_tools, refresh_tools
from chatapp.servers.mcp.client import LIST_TIMEOUT
from chatapp.servers.mcp.errors import ServerError, SignInNeeded
from chatapp.servers.models import Server

Kind = Literal["list", "check", "renew"]

_under_way: dict[object, tuple[asyncio.Task[ServerError | None], Delays]] = {}


def needs_listing(server: Server, user: User) -> bool:
    if not server.listed_at or server.status_for(user).error:
        return True
    if not server.per_user:
        return False
    account = server.account_of(user)
    return not account or account.needs_listing


async def wait_for(kind: Kind, access: Access, user: User, seconds: float) -> ServerError | None:
    """Raises TimeoutError after this much of the server's time. The errand then goes on, for later chats."""
    server, account = access.server, access.account
    whose = (server.per_user and user.pk, account and account.signed_in_at)
    key = (asyncio.get_running_loop(), kind, server.pk, server.destination, whose)
    if key not in _under_way:
        delays = Delays()
        _under_way[key] = (delays.start(_run(key, kind, access, user)), delays)
    task, delays = _under_way[key]
    async with Patience(seconds, delays):
        return await asyncio.shield(task)


async def _run(key: object, kind: Kind, access: Access, user: User) -> ServerError | None:
    try:
        if kind == "list":
            # A chat can find that it needs a listing just before one ends, and come here just after.
            server = await in_thread(Server.objects.filter(pk=access.server.pk).first)
            if not server or not await in_thread(needs_listing, server, user):
                return None
            return await refresh_tools(server, user)
        if kind == "renew":
            return await _renew(access, user)
        found = await check_tools(access.server, user)
        if isinstance(found, ServerError):
            return found
        return None
    finally:
        del _under_way[key]


async def _renew(access: Access, user: User) -> ServerError | None:
    try:
        async with Patience(LIST_TIMEOUT, Delays.current()):
            await oauth.renew(access)
    except TimeoutError:
        return ServerError("The server's sign-in service did not answer in time.")
    except SignInNeeded as refusal:
        await in_thread(sign_in.note_refusal, access, user, refusal, of_listing=True)
        return refusal
    except ServerError as error:
        return error
    return None
