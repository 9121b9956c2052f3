"""An assistant's page: what this person would get from it, and which rule applies to each tool."""

from dataclasses import dataclass
from typing import Any

from chatapp.accounts.models import User
from chatapp.chats.assistants.starting import setup_for
from chatapp.chats.models import Assistant
from chatapp.policy.overview import Overview, ToolState, tools_shown_to
from chatapp.providers.kinds import HOSTED_TOOLS
from chatapp.servers.models import Server
from chatapp.web.forms.options import OptionsForm


@dataclass(frozen=True)
class ShownServer:
    server: Server
    tools: list[ToolState]
    unavailable: list[str]  # chosen, but since switched off, held or gone


def details(assistant: Assistant, user: User) -> dict[str, Any]:
    setup, options = setup_for(assistant, user), assistant.options.as_set()
    servers = []
    for server, names in setup.toolkit.items():
        tools = [tool for tool in tools_shown_to(user, server) if names is None or tool.name in names]
        offered = Overview.of(server, tools).offered
        present = {row.tool.name for row in offered}
        unavailable = [name for name in names or [] if name not in present and server.listed_at]
        servers.append(ShownServer(server, offered, unavailable))
    fields = OptionsForm.base_fields
    return {
        "assistant": assistant,
        "is_own": assistant.owner == user,
        "setup": setup,
        "servers": servers,
        "hosted_tools": [HOSTED_TOOLS[tool] for tool in assistant.options.hosted_tools],
        "settings": [(fields[name].label, value) for name, value in options.items() if name not in HOSTED_TOOLS],
    }
