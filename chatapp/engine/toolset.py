"""The tools of one request, built from our own rows and the requester's credentials."""

import hashlib
import re
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from chatapp.calls.models import UnavailableServer
from chatapp.chats.models import Conversation, Turn
from chatapp.chats.options import Options
from chatapp.chats.runs import secrets_of, servers_of
from chatapp.engine.request.tool_schemas import portable
from chatapp.lib.data import Data
from chatapp.lib.digest import digest
from chatapp.lib.prepared import Prepared
from chatapp.lib.scrub import Scrubber
from chatapp.providers.kinds import HOSTED_TOOLS
from chatapp.providers.models import ChatModel, Provider
from chatapp.servers.auth.access import Access
from chatapp.servers.controls import ALL_STOPPED, why_off
from chatapp.servers.models import Controls, Server, Tool
from chatapp.servers.modes import is_hosted


def function_name(label: str, tool: str) -> str:
    """Providers allow 64 of these characters. Calls are routed by table, never by taking the name apart."""
    name = f"{label}__{tool}"
    if re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
        return name
    return f"{re.sub(r'[^A-Za-z0-9_-]', '_', name)[:55]}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"


@Prepared
def _absent(turn_id: UUID) -> QuerySet[UnavailableServer, tuple[Any, str]]:
    return UnavailableServer.objects.filter(run=turn_id, is_waiting=False).values_list("server", "reason")


def options_of(turn: Turn) -> Options:
    """The chat's, without its hosted tools while the kill switch is on."""
    options: Options = turn.conversation.options
    is_stopped = options.hosted_tools and Controls.current().all_stopped
    return options.changed(dict.fromkeys(HOSTED_TOOLS, False)) if is_stopped else options


class Toolset:
    def __init__(self, turn: Turn, model: ChatModel) -> None:
        chat = turn.conversation
        self.model = model
        self.accesses = {server: Access.of(server, chat.owner) for server in servers_of(turn)}
        self.scrubber = Scrubber(secrets_of(turn, list(self.accesses.values())))
        self.absent: dict[int, str] = dict(_absent(turn.pk))  # why the turn goes without a server, by its id
        self.options = options_of(turn)
        self.hosted: dict[str, Server] = {}  # by label
        self.functions: dict[str, Tool] = {}  # by function name, offered to the model or not
        self.offered: dict[Server, list[Tool]] = {}
        self.left_out = _options_left_out(self.options, model.provider)
        stopped = [tool for tool in chat.options.hosted_tools if tool not in self.options.hosted_tools]
        self.left_out += [f"{HOSTED_TOOLS[tool]} was left out. {ALL_STOPPED}" for tool in stopped]
        labels = set()
        for server in self.accesses:
            if server.label in labels:
                self.left_out.append(f"Your server “{server.label}” was left out: a shared one has the same label.")
            else:
                self._add(server, chat)
            labels.add(server.label)

    def _add(self, server: Server, conversation: Conversation) -> None:
        tools = server.tools_for(conversation.owner)
        switched_on = [tool for tool in tools if conversation.allows(server, tool.name)]
        reason = why_off(server) or self.absent.get(server.pk)
        if reason or not server.listed_at:
            why = reason or server.status_for(conversation.owner).error
            self.left_out.append(f"“{server.label}” was left out. {why}".strip())
        else:
            self.offered[server] = [tool for tool in switched_on if not tool.is_held]
        # Also for one that is left out, so that a call the model remembers gets the gate's answer.
        if reason or (server.listed_at and not is_hosted(server, self.model.provider)):
            self.functions |= {function_name(server.label, tool.name): tool for tool in tools}
        elif self.offered.get(server):  # some providers read an empty allow-list as "all"
            self.hosted[server.label] = server
        if changed := [tool.name for tool in switched_on if tool.is_held and not tool.is_new]:
            self.left_out.append(f"Held until the owner of “{server.label}” accepts a change: {', '.join(changed)}.")

    @property
    def stores(self) -> bool:
        """A chat can turn storage off, but not on where the admin turned it off."""
        return self.model.provider.stores and self.options.store is not False

    @property
    def setup(self) -> str:
        hosted = [(label, server.url, self._names(server)) for label, server in self.hosted.items()]
        return digest(self.model.pk, self.model.provider.url, hosted)

    def definitions(self) -> list[Data]:
        offered = {tool for tools in self.offered.values() for tool in tools}
        functions = [
            {
                "type": "function",
                "name": name,
                "description": tool.description,
                "parameters": portable(tool.input_schema),
                "strict": False,
            }
            for name, tool in self.functions.items()
            if tool in offered
        ]
        return [*map(self._hosted_definition, self.hosted.values()), *functions]

    def _names(self, server: Server) -> list[str]:
        return [tool.name for tool in self.offered[server]]

    def _hosted_definition(self, server: Server) -> Data:
        token = self.accesses[server].token
        optional = {"server_description": server.description, "authorization": token, "headers": server.headers}
        return {
            "type": "mcp",
            "server_label": server.label,
            "server_url": server.url,
            "allowed_tools": self._names(server),
            # Also for tools that a rule allows: we answer those ourselves, so that each has a row before it runs.
            "require_approval": "always",
            **{key: value for key, value in optional.items() if value},
        }


def _options_left_out(options: Options, provider: Provider) -> list[str]:
    """What the chat asks for and does not get, in words for its owner."""
    names = [HOSTED_TOOLS[tool] for tool in options.hosted_tools if not provider.can(tool)]
    if options.reasoning_effort and not provider.can("reasoning_effort"):
        names.append("Reasoning effort")
    if options.store and not provider.stores:
        names.append("Storing responses")
    return [f"{name} was left out. {provider.title} is not set up for it." for name in names]
