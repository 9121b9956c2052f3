"""Keeping what a server lists, and how it last answered."""

import time
from contextlib import suppress

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from chatapp import jobs, live
from chatapp.accounts.models import User
from chatapp.audit.actions import record
from chatapp.lib import locks
from chatapp.lib.data import Data
from chatapp.lib.digest import digest
from chatapp.lib.errors import Refused
from chatapp.lib.prepared import Prepared
from chatapp.lib.threads import in_thread
from chatapp.live import topics
from chatapp.servers import pins
from chatapp.servers.auth import sign_in
from chatapp.servers.auth.access import Access
from chatapp.servers.mcp import client
from chatapp.servers.mcp.errors import ServerError, SignInNeeded
from chatapp.servers.mcp.sessions import Session
from chatapp.servers.models import Server
from chatapp.servers.models.servers import endpoint_of


async def refresh_tools(server: Server, user: User | None = None) -> ServerError | None:
    """Connect and cache the tool list. A failure is kept on the server, along with the last good list.

    `user` matters for a server at which each person signs in.
    """
    access, problem = await in_thread(Access.of, server, user), None
    try:
        await in_thread(_check_may_connect, server, user)
        listing = await client.list_tools(access)
        # A gateway that is starting can list nothing. Believing it would cost the server its pins and grants.
        if not listing.tools and server.is_pinned and not server.per_user and await in_thread(server.tools.exists):
            raise ServerError("The server now lists no tools. If they are gone for good, remove it and add it again.")
        await in_thread(_keep_listing, access, user, listing)
    except ServerError as error:
        problem = error
        await in_thread(_note_failure, access, user, error)
    if await in_thread(_unchanged, server):
        with suppress(Server.DoesNotExist):
            await in_thread(server.refresh_from_db)
    return problem


async def try_sign_in(server: Server, user: User) -> None:
    """Raises Refused."""
    if problem := await refresh_tools(server, user):
        words = _("“%(label)s” does not work with this sign-in. %(message)s")
        raise Refused(words % {"label": server.label, "message": problem.message})


async def check_tools(server: Server, user: User | None, session: Session | None = None) -> set[str] | ServerError:
    """Hold the tools that have changed, and return the names of those that the server lists now.

    Without a session, it follows the server's address as a provider would.
    """
    access = session.access if session else await in_thread(Access.of, server, user)
    began = time.monotonic()
    try:
        if server.owner_id or server.per_user:  # Any other may always be connected to.
            await in_thread(_check_may_connect, server, user)
        if session:
            tools = await client.tools_on(session)
        else:
            listing = await client.list_tools(access)
            if endpoint_of(listing.final_url) != server.endpoint:
                return ServerError("The server now redirects to another address. Its owner can test it to follow that.")
            tools = listing.tools
    except ServerError as error:
        await in_thread(_note_failure, access, user, error)
        return error
    await in_thread(_compare, access, user, tools)
    names = {tool["name"] for tool in tools}
    if session:
        session.listed, session.listed_at = names, began
    return names


def _check_may_connect(server: Server, user: User | None) -> None:
    if refusal := server.why_not_permitted:
        raise ServerError(refusal)
    if server.lacks_account(user):
        raise SignInNeeded


@Prepared
def _stored(pk: int) -> QuerySet[Server]:
    return Server.objects.filter(pk=pk)


def _unchanged(asked: Server) -> Server | None:
    """None if it was edited or removed while it was being listed."""
    server = _stored.first(asked.pk)
    return server if server and server.destination == asked.destination else None


def _note(server: Server, access: Access, user: User | None, found: list[Data] | ServerError) -> None:
    if isinstance(found, SignInNeeded):
        sign_in.note_refusal(access, user, found, of_listing=True)
        if server.per_user:
            return  # this says nothing of how it answers the others
    status = server.status_for(user)
    before = (status.error, server.held_tools)
    if isinstance(found, ServerError):
        status.error, status.error_detail = found.message, found.detail
        record("server.unreachable", server)
    else:
        status.error = status.error_detail = ""
        pins.compare(server, found)
        if access.account:
            same = server.accounts.filter(pk=access.account.pk, signed_in_at=access.account.signed_in_at)
            same.filter(is_refused=True).update(is_refused=False, challenge=None)
            same.update(tool_pins=pins.by_name(found))
    status.save(update_fields=["error", "error_detail"])
    if user and (status.error, server.held_tools) != before:
        live.publish(topics.user(user.pk), "chats")  # their composer lists the server


@locks.transaction()
def _note_failure(access: Access, user: User | None, error: ServerError) -> None:
    """A failure changes no pin, so a server that is down holds up nobody who does not use it."""
    locks.counters("server", access.server.pk)
    if server := _unchanged(access.server):
        _note(server, access, user, error)


def _is_news(server: Server, access: Access, user: User | None, found: list[Data]) -> bool:
    if server.status_for(user).error or not pins.are_current(server, found):
        return True
    if not access.account:
        return False
    return not server.accounts.filter(pk=access.account.pk, is_refused=False, tool_pins=pins.by_name(found)).exists()


def _compare(access: Access, user: User | None, found: list[Data]) -> None:
    """This comes before every call, so it takes the policy lock only if the server lists something new."""
    server = _unchanged(access.server)
    if server and _is_news(server, access, user, found):
        with locks.policy():
            if server := _unchanged(access.server):
                _note(server, access, user, found)


@locks.policy()
def _keep_listing(access: Access, user: User | None, found: client.Listing) -> None:
    if server := _unchanged(access.server):
        _note(server, access, user, found.tools)
        if not server.per_user:
            server.tools.exclude(name__in=[tool["name"] for tool in found.tools]).delete()
        server.listed_at, server.is_pinned, server.transport = timezone.now(), True, found.transport
        server.final_url, server.is_public, server.keeps_session = found.final_url, found.is_public, found.keeps_session
        server.save()
        record("server.listed", server, tools=digest(found.tools))
        jobs.enqueue("review_open_calls")
