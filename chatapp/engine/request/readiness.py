"""Before the model is asked, each of the turn's servers is ready, left out, or waiting for a sign-in."""

import asyncio

from chatapp import live
from chatapp.calls import states, unavailable_servers
from chatapp.calls.models import Run
from chatapp.calls.sending.preflight import time_listing
from chatapp.chats.models import Turn
from chatapp.chats.runs import servers_of
from chatapp.lib import locks
from chatapp.lib.threads import in_thread
from chatapp.live import topics
from chatapp.providers.models import Provider
from chatapp.servers import errands
from chatapp.servers.auth.access import Access
from chatapp.servers.controls import why_off
from chatapp.servers.errands import Errand
from chatapp.servers.mcp.errors import ServerError, SignInNeeded
from chatapp.servers.models import Server
from chatapp.servers.modes import is_hosted


async def prepare(turn: Turn) -> None:
    if needs := await in_thread(find_needs, turn):
        await asyncio.gather(*(_meet(turn.run, need) for need in needs))
        live.send(topics.user(turn.conversation.owner_id), {"kind": "chats"})  # their pages count the tools


def find_needs(turn: Turn) -> list[Errand]:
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
        if errands.needs_listing(server, user):
            needs.append(Errand(access, user, "list", error))
        elif account and account.signed_in_at and is_hosted(server, provider):
            # Of a token that was revoked, a provider would say only that it cannot reach the server.
            if not turn.responses.exists():
                needs.append(Errand(access, user, "check"))
            elif access.uses_oauth:
                needs.append(Errand(access, user, "renew"))
    return needs


def _is_ready(server: Server, provider: Provider) -> bool:
    """Whoever asks, and without a look at their account."""
    return bool(server.listed_at) and not (server.error or server.per_user or is_hosted(server, provider))


async def _meet(run: Run, need: Errand) -> None:
    waiting = errands.wait_for(need)
    if need.kind != "renew":
        waiting = time_listing(run, need.access.server.label, waiting)
    if problem := await waiting:
        await in_thread(_go_without, run, need, problem)


@locks.transaction()
def _go_without(stale: Run, need: Errand, problem: ServerError) -> None:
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
