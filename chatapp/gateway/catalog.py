"""The tools that an agent is offered: at `/mcp` every server's as `label__tool`, and at `/mcp/LABEL` one server's."""

import asyncio
from functools import partial

from django.db.models import QuerySet
from django.urls import reverse

from chatapp.accounts.models import Token, User
from chatapp.calls.models import Run
from chatapp.lib.data import Data
from chatapp.lib.errors import Refused
from chatapp.lib.origin import link_to
from chatapp.lib.prepared import Prepared
from chatapp.lib.text import storable
from chatapp.lib.threads import in_thread
from chatapp.policy.conditions import answer_given
from chatapp.policy.models import Rule
from chatapp.policy.overview import Overview, ToolState
from chatapp.policy.verdicts import sure_to_apply
from chatapp.servers import errands
from chatapp.servers.auth.access import Access
from chatapp.servers.controls import why_off
from chatapp.servers.errands import Errand
from chatapp.servers.mcp.errors import SignInNeeded
from chatapp.servers.models import Server, Tool
from chatapp.servers.models.servers import servers_usable_by


def servers_for(user: User, label: str = "") -> list[Server]:
    """If an admin gives a shared server the label of a person's own, their agents go on reaching their own."""
    if storable(label) != label:
        return []
    usable = _usable_as(user, label) if label else servers_usable_by(user)
    by_label = {server.label: server for server in sorted(usable, key=lambda server: bool(server.owner_id))}
    return [server for _, server in sorted(by_label.items()) if server.is_offered_to_agents]


@Prepared
def _usable_as(user: User, label: str) -> QuerySet[Server]:
    return Server.objects.usable_by(user).filter(label=label)


async def list_tools(agent: Token, label: str) -> list[Data]:
    """A server that cannot be listed now is offered with the tools that it last listed."""
    await asyncio.gather(*map(errands.wait_for, await in_thread(_listings_due, agent.user, label)))
    return await in_thread(_definitions, agent, label)


def _listings_due(user: User, label: str) -> list[Errand]:
    return [
        Errand(Access.of(server, user), user, "list", server.status_for(user).error)
        for server in servers_for(user, label)
        if not why_off(server) and errands.needs_listing(server, user)
    ]


def _definitions(agent: Token, label: str) -> list[Data]:
    user, found = agent.user, []
    for server in servers_for(user, label):
        if why_off(server):
            continue
        for each in Overview.of(server, server.tools_for(user)).offered:
            if not _is_always_denied(each, agent):
                name = each.tool.name if label else f"{server.label}__{each.tool.name}"
                found.append({"name": name, **each.tool.titled_definition})
    return found


def _is_always_denied(state: ToolState, agent: Token) -> bool:
    """Also by a condition that depends only on who calls, such as `origin == "agent"`."""
    certain = sure_to_apply(state.rules, partial(answer_given, origin=Run.Kind.AGENT.value, agent=agent.name))
    return any(rule.effect == Rule.Effect.DENY for rule in certain)


async def find_tool(user: User, label: str, name: str) -> Tool:
    """Raises Refused. A tool that is held or always denied is found, so that the gate blocks it and keeps a record."""
    own_name = name
    if not label:
        label, _, own_name = name.partition("__")
    if label and own_name and storable(own_name) == own_name:
        if tool := await in_thread(_stored_tool, user, label, own_name):
            return tool
        for errand in await in_thread(_listings_due, user, label):
            problem = await errands.wait_for(errand)
            if isinstance(problem, SignInNeeded):
                page = link_to(reverse("server", args=[errand.access.server.pk]))
                raise Refused(f"“{label}” needs a sign-in. Give the user this link: {page}")
            if problem:
                raise Refused(f"The tools of “{label}” could not be listed. {problem.message}")
        if tool := await in_thread(_stored_tool, user, label, own_name):
            return tool
    raise Refused(f"Unknown tool: {name[:200]}")


def _stored_tool(user: User, label: str, name: str) -> Tool | None:
    for server in servers_for(user, label):
        tools = server.tools_for(user) if server.per_user else _listed_as(server.pk, name)
        for tool in tools:
            if tool.name == name and server.allows(name) and not tool.is_new:
                tool.server = server
                return tool
    return None


@Prepared
def _listed_as(server_id: int, name: str) -> QuerySet[Tool]:
    return Tool.objects.filter(server=server_id, name=name, is_gone=False)
