"""Making a server ready to be offered. In one process, all who need the same errand share it.

The listing just before a call is no such errand: it has to be newer than the call's approval.
"""

import asyncio
from dataclasses import dataclass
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

# How long a turn or an agent waits for a listing. A slower server is listed behind the scenes, for the next time.
FIRST_SECONDS = 10
AFTER_FAILURE_SECONDS = 2

_errands: dict[object, tuple[asyncio.Task[ServerError | None], Delays]] = {}


@dataclass(frozen=True)
class Errand:
    access: Access
    user: User
    kind: Literal["list", "check", "renew"]
    last_error: str = ""


def needs_listing(server: Server, user: User) -> bool:
    if not server.listed_at or server.status_for(user).error:
        return True
    if not server.per_user:
        return False
    account = server.account_of(user)
    return not account or account.needs_listing


async def wait_for(errand: Errand) -> ServerError | None:
    """What went wrong, if anything did. An errand that takes too long goes on, for whoever comes later."""
    server, account = errand.access.server, errand.access.account
    whose = (server.per_user and errand.user.pk, account and account.signed_in_at)
    key = (asyncio.get_running_loop(), errand.kind, server.pk, server.destination, whose)
    if key not in _errands:
        delays = Delays()
        _errands[key] = (delays.start(_run_errand(key, errand)), delays)
    task, delays = _errands[key]
    try:
        async with Patience(AFTER_FAILURE_SECONDS if errand.last_error else FIRST_SECONDS, delays):
            return await asyncio.shield(task)
    except TimeoutError:
        return ServerError(errand.last_error or "The server did not answer in time.")


async def _run_errand(key: object, errand: Errand) -> ServerError | None:
    try:
        if errand.kind == "list":
            # A turn can find that it needs a listing just before one ends, and come here just after.
            server = await in_thread(Server.objects.filter(pk=errand.access.server.pk).first)
            if not server or not await in_thread(needs_listing, server, errand.user):
                return None
            return await refresh_tools(server, errand.user)
        if errand.kind == "renew":
            return await _renew(errand.access, errand.user)
        found = await check_tools(errand.access.server, errand.user)
        if isinstance(found, ServerError):
            return found
        return None
    finally:
        del _errands[key]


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
