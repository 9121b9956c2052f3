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
from chatapp.servers import client
from chatapp.servers.failures import ServerError
from chatapp.servers.models import Server, Tool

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
        # Without `final_url`, new credentials cannot go to the old address.
        server.error = server.error_detail = server.final_url = server.transport = ""
        if before.url != server.url:
            server.tools.all().delete()
    server.save()
    if groups is not None:
        server.groups.set(groups)
    record("server.saved", server, actor, destination=server.destination, allowed_tools=digest(server.allowed_tools))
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
    allow_private = await in_thread(lambda: server.may_be_private)
    try:
        found: client.Listing | ServerError = await client.list_tools(server, allow_private=allow_private)
    except ServerError as error:
        found = error
    await in_thread(_keep_listing, server, found)


@transaction.atomic
def _keep_listing(asked: Server, found: client.Listing | ServerError) -> None:
    server = Server.objects.filter(pk=asked.pk).first()
    if not server or server.destination != asked.destination:
        return  # it was edited or removed meanwhile
    if isinstance(found, ServerError):
        server.error, server.error_detail = found.message, found.detail
        record("server.unreachable", server)
    else:
        server.error = server.error_detail = ""
        server.listed_at, server.transport = timezone.now(), found.transport
        server.final_url, server.is_public = found.final_url, found.is_public
        server.tools.all().delete()
        Tool.objects.bulk_create(
            Tool(
                server=server,
                name=tool["name"],
                description=tool["description"],
                input_schema=tool["inputSchema"],
                annotations=tool["annotations"],
            )
            for tool in found.tools
        )
        record("server.listed", server, tools=digest(found.tools))
    server.save()
    asked.refresh_from_db()
