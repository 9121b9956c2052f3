"""Before the model is asked, each of the turn's servers is ready, left out, or waiting for a sign-in.

In one process, all turns that need the same errand share it. The listing just before a call is no such errand: it has
to be newer than the call's approval.
"""

import asyncio
from dataclasses import dataclass
from typing import Literal

from chatapp import live
from chatapp.accounts.models import User
from chatapp.calls import states, unavailable_servers
from chatapp.calls.models import Run
from chatapp.calls.sending.preflight import time_listing
from chatapp.chats.models import Turn
from chatapp.chats.runs import servers_of
from chatapp.lib import locks
from chatapp.lib.patience import Delays, Patience
from chatapp.lib.threads import in_thread
from chatapp.live import topics
from chatapp.providers.models import Provider
from chatapp.servers.auth import oauth, sign_in
from chatapp.servers.auth.access import Access
from chatapp.servers.controls import why_off
from chatapp.servers.listings import check_tools, refresh_tools
from chatapp.servers.mcp.client import LIST_TIMEOUT
from chatapp.servers.mcp.errors import ServerError, SignInNeeded
from chatapp.servers.models import Server
from chatapp.servers.modes import is_hosted

# How long a turn waits for a listing. A slower server is listed behind the scenes, for the next turn.
FIRST_SECONDS = 10
AFTER_FAILURE_SECONDS = 2

_errands: dict[object, tuple[asyncio.Task[ServerError | None], Delays]] = {}


@dataclass(frozen=True)
class _Need:
    access: Access
    user: User
    kind: Literal["list", "check", "renew"]
    last_error: str = ""


async def prepare(turn: Turn) -> None:
    if needs := await in_thread(find_needs, turn):
        await asyncio.gather(*(_meet(turn.run, need) for need in needs))
        live.send(topics.user(turn.conversation.owner_id), {"kind": "chats"})  # their pages count the tools


def find_needs(turn: Turn) -> list[_Need]:
    if not turn.model or turn.model.provider.is_starting:
        return []
    provider = turn.model.provider
    if not (servers := [server for server in servers_of(turn) if not _is_ready(server, provider)]):
        return []
    user, absent, needs = turn.conversation.owner, set(turn.run.unavailable.values_list("server", flat=True)), []
    for server in servers:
        if server.pk in absent or why_off(server):
            continue
        access = Access.of(server, user)
        account, error = access.account, server.status_for(user).error
        if _needs_listing(server, user):
            needs.append(_Need(access, user, "list", error))
        elif account and account.signed_in_at and is_hosted(server, provider):
            # Of a token that was revoked, a provider would say only that it cannot reach the server.
            if not turn.responses.exists():
                needs.append(_Need(access, user, "check"))
            elif access.uses_oauth:
                needs.append(_Need(access, user, "renew"))
    return needs


def _is_ready(server: Server, provider: Provider) -> bool:
    """Whoever asks, and without a look at their account."""
    return bool(server.listed_at) and not (server.error or server.per_user or is_hosted(server, provider))


def _needs_listing(server: Server, user: User) -> bool:
    if not server.listed_at or server.status_for(user).error:
        return True
    if not server.per_user:
        return False
    account = server.account_of(user)
    return not account or account.needs_listing


async def _meet(run: Run, need: _Need) -> None:
    seconds = AFTER_FAILURE_SECONDS if need.last_error else FIRST_SECONDS
    waiting = _wait_for_errand(need, seconds)
    if need.kind != "renew":
        waiting = time_listing(run, need.access.server.label, waiting)
    try:
        problem = await waiting
    except TimeoutError:
        problem = ServerError(need.last_error or "The server did not answer in time.")
    if problem:
        await in_thread(_go_without, run, need, problem)


async def _wait_for_errand(need: _Need, seconds: float) -> ServerError | None:
    """Raises TimeoutError after this much of the server's time. The errand then goes on, for later chats."""
    server, account = need.access.server, need.access.account
    whose = (server.per_user and need.user.pk, account and account.signed_in_at)
    key = (asyncio.get_running_loop(), need.kind, server.pk, server.destination, whose)
    if key not in _errands:
        delays = Delays()
        _errands[key] = (delays.start(_run_errand(key, need)), delays)
    task, delays = _errands[key]
    async with Patience(seconds, delays):
        return await asyncio.shield(task)


async def _run_errand(key: object, need: _Need) -> ServerError | None:
    try:
        if need.kind == "list":
            # A chat can find that it needs a listing just before one ends, and come here just after.
            server = await in_thread(Server.objects.filter(pk=need.access.server.pk).first)
            if not server or not await in_thread(_needs_listing, server, need.user):
                return None
            return await refresh_tools(server, need.user)
        if need.kind == "renew":
            return await _renew(need.access, need.user)
        found = await check_tools(need.access.server, need.user)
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


@locks.transaction()
def _go_without(stale: Run, need: _Need, problem: ServerError) -> None:
    states.lock_run(stale.pk)
    run, server = Run.objects.filter(pk=stale.pk).first(), need.access.server
    if not run:
        return
    # A bare 401 may only mean a missing token, and must not hold up a chat.
    is_sign_in = isinstance(problem, SignInNeeded) and (
        server.per_user or need.access.uses_oauth or "resource_metadata" in problem.challenge
    )
    if not (is_sign_in and unavailable_servers.await_sign_in(run, server)):
        unavailable_servers.leave_out(run, server, "Its owner has to sign in to it." if is_sign_in else problem.message)
