"""Changes to a server. The admins' restrictions follow an address, also when its server moves, goes or returns."""

from collections.abc import Collection, Iterable

from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from chatapp import jobs, live
from chatapp.accounts.models import User
from chatapp.audit.actions import record
from chatapp.lib import locks
from chatapp.lib.digest import digest
from chatapp.lib.errors import Refused
from chatapp.live import topics
from chatapp.servers.models import RemovedServer, Server

MOST_PERSONAL_SERVERS = 50


@locks.policy()
def save_server(
    server: Server, actor: User | None, groups: Iterable[Group] | None = None, *, chosen: Collection[str] = ()
) -> list[RemovedServer]:
    """Follow this with `refresh_tools`, outside the transaction. Otherwise the tools are listed on first use.

    A shared server takes over the restrictions of removed ones at its address, and those are returned. It does not
    take over what was said outright: `groups`, and the fields that `chosen` names.
    """
    server.full_clean()
    if not server.url and not server.is_local:
        raise ValidationError({"url": _("Give the server's address.")})
    before = Server.objects.filter(pk=server.pk).first()
    if not before and server.owner and server.owner.servers.count() >= MOST_PERSONAL_SERVERS:
        words = ngettext(
            "You have %(most_personal_servers)s server, which is the limit. Remove one first.",
            "You have %(most_personal_servers)s servers, which is the limit. Remove one first.",
            MOST_PERSONAL_SERVERS,
        )
        raise ValidationError(words % {"most_personal_servers": MOST_PERSONAL_SERVERS})
    if before and before.destination != server.destination:
        server.listed_at, server.is_public = None, False
        server.error = server.error_detail = server.transport = ""
        # Nothing is sent to `final_url` until the next listing, but rules go on following it.
        server.final_url = before.final_url if before.url == server.url else ""
        server.accounts.filter(signed_in_at=None).delete()  # what it asked for may now be among its headers
        server.accounts.update(error="", error_detail="")
        # New credentials do not accept a held change. Another address is another server.
        if before.declared_endpoint != server.declared_endpoint:
            server.is_pinned = False
            server.tools.all().delete()
    if before and before.sign_in_terms != server.sign_in_terms:
        server.accounts.all().delete()
        server.oauth_issuer = ""
    if (not before or before.url != server.url) and (refusal := server.why_not_permitted):
        raise ValidationError(refusal)
    server.is_stopped = bool(before and before.is_stopped)  # a form that was open meanwhile must not undo the switch
    server.former_endpoints = before.former_endpoints if before else []
    # Previews stay when the address changes, as rules do: without them, no approval would be rechecked.
    server.previews = before.previews if before else {}
    predecessors = []
    if not server.owner_id and (not before or before.declared_endpoint != server.declared_endpoint):
        if before:
            _remember_address(server, before)
        predecessors = RemovedServer.at(server.endpoints)
    for removed in predecessors:
        _inherit(server, removed, chosen)
        if groups is None and not before and removed.group_ids:
            groups = _groups_of(removed)
    server.save()
    if groups is not None:
        server.groups.set(groups)
    for removed in predecessors:
        record("server.took_over", server, actor, rules=sorted(removed.rules.values_list("pk", flat=True)))
        removed.rules.update(server=server, removed_server=None)
        removed.delete()
    record(
        "server.saved",
        server,
        actor,
        destination=server.destination,
        allowed_tools=digest(server.allowed_tools),
        repeatable_tools=digest(server.repeatable_tools),
        masked_fields=digest(server.masked_fields),
        agents=server.agents,
    )
    jobs.enqueue("review_open_calls")
    _show_in_composers(server)
    return predecessors


def _remember_address(server: Server, before: Server) -> None:
    """An address that another shared server also has stays with that one: it was most likely a slip."""
    others = Server.objects.shared().exclude(pk=server.pk)
    left = before.endpoints.difference(*(other.endpoints for other in others))
    server.former_endpoints = sorted(left.union(before.former_endpoints))


def _inherit(server: Server, removed: RemovedServer, chosen: Collection[str]) -> None:
    """Add its restrictions to those of a server that is about to be saved, except in the fields that were `chosen`."""
    server.former_endpoints = sorted({*server.former_endpoints, *removed.endpoints})
    server.is_stopped = server.is_stopped or removed.is_stopped
    if "agents" not in chosen:
        server.agents = server.agents and removed.agents
    if "masked_fields" not in chosen:
        server.masked_fields = list(dict.fromkeys([*server.masked_fields, *removed.masked_fields]))
    if "allowed_tools" not in chosen and removed.allowed_tools is not None:
        server.allowed_tools = [tool for tool in removed.allowed_tools if server.allows(tool)]


def _groups_of(removed: RemovedServer) -> list[Group]:
    groups = list(Group.objects.filter(pk__in=removed.group_ids))
    if not groups:
        words = _("“%(label)s”, which had this address, was limited to groups that are gone. Say who may use this one.")
        raise ValidationError({"groups": words % {"label": removed.label}})
    return groups


def _show_in_composers(server: Server) -> None:
    live.publish(topics.user(server.owner_id) if server.owner_id else topics.MODELS, "models")


@locks.policy()
def forget_former_addresses(server: Server, actor: User | None) -> None:
    server.former_endpoints = []
    server.save(update_fields=["former_endpoints"])
    record("server.former_addresses_forgotten", server, actor)
    jobs.enqueue("review_open_calls")


@locks.policy()
def delete_server(server: Server, actor: User) -> None:
    record("server.deleted", server, actor)
    if not server.owner_id:
        # Its ask and deny rules pass to what it leaves behind.
        removed = RemovedServer.objects.create(
            label=server.label,
            host=server.host,
            endpoints=sorted(server.governed_endpoints),
            masked_fields=server.masked_fields,
            allowed_tools=server.allowed_tools,
            group_ids=sorted(server.groups.values_list("pk", flat=True)),
            agents=server.agents,
            is_stopped=server.is_stopped,
        )
        server.rules.exclude(effect="allow").update(server=None, removed_server=removed)
    server.delete()
    _show_in_composers(server)
    jobs.enqueue("review_open_calls")


@locks.policy()
def flip_switches(server: Server, switches: dict[str, bool], actor: User) -> None:
    """Only changes are sent, so a stale page cannot undo someone else's.

    Once any tool is off, tools that appear later start off.
    """
    server.refresh_from_db()
    listed = set(server.tools.values_list("name", flat=True))
    if unknown := sorted(switches.keys() - listed):
        words = _("“%(label)s” has no tool “%(unknown)s”.")
        raise Refused(words % {"label": server.label, "unknown": unknown[0][:128]})
    off = {name for name, is_on in switches.items() if not is_on}
    if off or server.allowed_tools is not None:
        before = listed if server.allowed_tools is None else set(server.allowed_tools)
        server.allowed_tools = sorted((before | switches.keys()) - off)
        save_server(server, actor)


@locks.policy()
def choose_preset(server: Server, preset: str, actor: User) -> None:
    """`all`, or `reads`: the tools that the server says only read."""
    if preset not in ("all", "reads"):
        raise Refused(_("The preset is “all” or “reads”."))
    server.refresh_from_db()
    # What a held tool claimed may be the very thing that changed.
    reads = sorted(tool.name for tool in server.tools.all() if tool.claims_read_only and not tool.is_held)
    server.allowed_tools = None if preset == "all" else reads
    save_server(server, actor)
