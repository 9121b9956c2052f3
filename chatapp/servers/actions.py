from collections.abc import Iterable

from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from chatapp import jobs
from chatapp.accounts.models import User
from chatapp.audit.actions import record
from chatapp.lib.digest import digest
from chatapp.lib.threads import in_thread
from chatapp.servers import client, pins
from chatapp.servers.failures import ServerError
from chatapp.servers.models import Server
from chatapp.servers.models.servers import endpoint_of

MOST_PERSONAL_SERVERS = 50


@transaction.atomic
def save_server(server: Server, actor: User | None, groups: Iterable[Group] | None = None) -> None:
    """Follow this with `refresh_tools`, outside the transaction. Otherwise the tools are listed on first use."""
    server.full_clean()
    before = Server.objects.filter(pk=server.pk).first()
    if not before and server.owner and server.owner.servers.count() >= MOST_PERSONAL_SERVERS:
        raise ValidationError(f"You have {MOST_PERSONAL_SERVERS} servers, which is the limit. Remove one first.")
    if before and before.destination != server.destination:
        server.listed_at, server.is_public = None, False
        server.error = server.error_detail = server.transport = ""
        # Nothing is sent to `final_url` until the next listing, but rules go on following it.
        server.final_url = before.final_url if before.url == server.url else ""
        # New credentials do not accept a held change. Another address is another server.
        if endpoint_of(before.url) != endpoint_of(server.url):
            server.is_pinned = False
            server.tools.all().delete()
    if (not before or before.url != server.url) and (refusal := server.why_not_permitted):
        raise ValidationError(refusal)
    server.is_stopped = bool(before and before.is_stopped)  # a form that was open meanwhile must not undo the switch
    server.save()
    if groups is not None:
        server.groups.set(groups)
    record(
        "server.saved",
        server,
        actor,
        destination=server.destination,
        allowed_tools=digest(server.allowed_tools),
        repeatable_tools=digest(server.repeatable_tools),
        masked_fields=digest(server.masked_fields),
    )
    jobs.enqueue("review_open_calls")


def switch_tools(server: Server, names: Iterable[str]) -> None:
    """Set the switches, for `save_server` to store. Once any tool is off, tools that appear later start off."""
    listed, chosen = {tool.name for tool in server.tools.all()}, set(names)
    if server.allowed_tools is not None or not listed <= chosen:
        server.allowed_tools = sorted((chosen & listed) | (set(server.allowed_tools or []) - listed))


@transaction.atomic
def delete_server(server: Server, actor: User) -> None:
    record("server.deleted", server, actor)
    server.delete()
    jobs.enqueue("review_open_calls")


async def refresh_tools(server: Server) -> None:
    """Connect and cache the tool list. A failure is kept on the server, along with the last good list."""
    await in_thread(_keep_listing, server, await _list(server))


async def check_tools(server: Server) -> set[str] | ServerError:
    """Hold the tools that have changed, and return the names of those that the server lists now."""
    found = await _list(server)
    if isinstance(found, ServerError):
        return found
    if endpoint_of(found.final_url) != server.endpoint:
        return ServerError("The server now redirects to another address. Its owner can test it to follow that.")
    await in_thread(_compare, server, found)
    return {tool["name"] for tool in found.tools}


async def _list(server: Server) -> client.Listing | ServerError:
    allow_private, refusal = await in_thread(lambda: (server.may_be_private, server.why_not_permitted))
    try:
        return ServerError(refusal) if refusal else await client.list_tools(server, allow_private=allow_private)
    except ServerError as error:
        return error


def _unchanged(asked: Server) -> Server | None:
    """None if it was edited or removed while it was being listed."""
    server = Server.objects.filter(pk=asked.pk).first()
    return server if server and server.destination == asked.destination else None


@transaction.atomic
def _compare(asked: Server, found: client.Listing) -> None:
    if server := _unchanged(asked):
        pins.compare(server, found.tools)


@transaction.atomic
def _keep_listing(asked: Server, found: client.Listing | ServerError) -> None:
    if not (server := _unchanged(asked)):
        return
    if isinstance(found, ServerError):
        server.error, server.error_detail = found.message, found.detail
        record("server.unreachable", server)
    else:
        server.tools.exclude(name__in=[tool["name"] for tool in found.tools]).delete()
        pins.compare(server, found.tools)
        server.error = server.error_detail = ""
        server.listed_at, server.is_pinned, server.transport = timezone.now(), True, found.transport
        server.final_url, server.is_public = found.final_url, found.is_public
        record("server.listed", server, tools=digest(found.tools))
        jobs.enqueue("review_open_calls")
    server.save()
    asked.refresh_from_db()
