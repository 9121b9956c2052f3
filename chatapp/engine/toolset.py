"""The tools of one request, built from our own rows and the requester's credentials."""

import hashlib
import re
from dataclasses import dataclass, field
from typing import Any

from django.db.models import F

from chatapp.conversations.models import Turn
from chatapp.lib.digest import digest
from chatapp.lib.scrub import Scrubber
from chatapp.providers.models import ChatModel
from chatapp.servers.controls import why_off
from chatapp.servers.models import Server, Tool
from chatapp.servers.modes import is_hosted

Data = dict[str, Any]


def function_name(label: str, tool: str) -> str:
    """Providers allow 64 of these characters. Calls are routed by table, never by taking the name apart."""
    name = f"{label}__{tool}"
    if re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
        return name
    return f"{re.sub(r'[^A-Za-z0-9_-]', '_', name)[:55]}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def servers_of(turn: Turn) -> list[Server]:
    """Shared ones first: an admin's server keeps its label if a personal one has the same."""
    conversation = turn.conversation
    usable = Server.objects.usable_by(conversation.owner).filter(pk__in=conversation.servers.all())
    return list(
        usable.select_related("owner").prefetch_related("tools").order_by(F("owner").asc(nulls_first=True), "id")
    )


def secrets_of(model: ChatModel, servers: list[Server]) -> list[str]:
    return [*model.provider.secrets, *(secret for server in servers for secret in server.secrets)]


@dataclass
class Toolset:
    model: ChatModel
    scrubber: Scrubber
    hosted: dict[str, Server] = field(default_factory=dict)  # by label
    functions: dict[str, Tool] = field(default_factory=dict)  # by function name, offered to the model or not
    withheld: set[Server] = field(default_factory=set)
    left_out: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, turn: Turn, model: ChatModel) -> "Toolset":
        servers = servers_of(turn)
        toolset, labels = cls(model, Scrubber(secrets_of(model, servers))), set()
        for server in servers:
            if server.label in labels:
                toolset.left_out.append(f"Your server “{server.label}” was left out: a shared one has the same label.")
            elif reason := why_off(server):
                toolset.left_out.append(f"“{server.label}” was left out. {reason}")
                toolset.withheld.add(server)
                toolset._add_functions(server)  # so that a call the model remembers gets the gate's answer
            elif not server.listed_at:
                toolset.left_out.append(f"“{server.label}” was left out. {server.error}".strip())
            elif not is_hosted(server, model.provider):
                toolset._add_functions(server)
            elif server.enabled_tools:  # some providers read an empty allow-list as "all"
                toolset.hosted[server.label] = server
            labels.add(server.label)
            if changed := [tool.name for tool in server.held_tools if not tool.is_new and server.allows(tool.name)]:
                names = ", ".join(changed)
                toolset.left_out.append(f"Held until the owner of “{server.label}” accepts a change: {names}.")
        return toolset

    def _add_functions(self, server: Server) -> None:
        self.functions |= {function_name(server.label, tool.name): tool for tool in server.tools.all()}

    @property
    def setup(self) -> str:
        hosted = [(label, server.url, _names(server)) for label, server in self.hosted.items()]
        return digest(self.model.pk, self.model.provider.url, hosted)

    def definitions(self) -> list[Data]:
        functions = [
            {
                "type": "function",
                "name": name,
                "description": tool.description,
                "parameters": tool.input_schema,
                "strict": False,
            }
            for name, tool in self.functions.items()
            if tool.server.allows(tool.name) and not tool.is_held and tool.server not in self.withheld
        ]
        return [*map(_hosted_definition, self.hosted.values()), *functions]


def _names(server: Server) -> list[str]:
    return [tool.name for tool in server.enabled_tools]


def _hosted_definition(server: Server) -> Data:
    optional = {"server_description": server.description, "authorization": server.token, "headers": server.headers}
    return {
        "type": "mcp",
        "server_label": server.label,
        "server_url": server.url,
        "allowed_tools": _names(server),
        # Also for tools that a rule allows: we answer those ourselves, so that each has a row before it runs.
        "require_approval": "always",
        **{key: value for key, value in optional.items() if value},
    }
