"""The admins' restrictions follow an address, also when its shared server is moved, removed or added again."""

from collections.abc import Collection

from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from chatapp.servers.models import RemovedServer, Server


def leave_behind(server: Server) -> None:
    """For a shared server that is about to be deleted. Its ask and deny rules pass to what it leaves."""
    removed = RemovedServer.objects.create(
        label=server.label,
        host=server.host,
        endpoints=sorted(server.governed_endpoints),
        masked_fields=server.masked_fields,
        allowed_tools=server.allowed_tools,
        group_ids=sorted(server.groups.values_list("pk", flat=True)),
        is_stopped=server.is_stopped,
    )
    server.rules.exclude(effect="allow").update(server=None, removed_server=removed)


def remember_address(server: Server, before: Server) -> None:
    """An address that another shared server also has stays with that one: it was most likely a slip."""
    others = Server.objects.shared().exclude(pk=server.pk)
    left = before.endpoints.difference(*(other.endpoints for other in others))
    server.former_endpoints = sorted(left.union(before.former_endpoints))


def inherit(server: Server, removed: RemovedServer, chosen: Collection[str]) -> None:
    """Add its restrictions to those of a server that is about to be saved, except in the fields that were `chosen`."""
    server.former_endpoints = sorted({*server.former_endpoints, *removed.endpoints})
    server.is_stopped = server.is_stopped or removed.is_stopped
    if "masked_fields" not in chosen:
        server.masked_fields = list(dict.fromkeys([*server.masked_fields, *removed.masked_fields]))
    if "allowed_tools" not in chosen and removed.allowed_tools is not None:
        server.allowed_tools = [tool for tool in removed.allowed_tools if server.allows(tool)]


def groups_of(removed: RemovedServer) -> list[Group]:
    groups = list(Group.objects.filter(pk__in=removed.group_ids))
    if not groups:
        words = _("“%(label)s”, which had this address, was limited to groups that are gone. Say who may use this one.")
        raise ValidationError({"groups": words % {"label": removed.label}})
    return groups
