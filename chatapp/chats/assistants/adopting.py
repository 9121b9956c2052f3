"""Making a template into someone's own servers, rules and assistant, by the actions that they could use by hand."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase

from asgiref.sync import async_to_sync
from django.utils.translation import gettext as _

from chatapp.accounts.models import User
from chatapp.chats.assistants.actions import save_assistant
from chatapp.chats.assistants.templates import Slot, Template
from chatapp.chats.models.assistants import Assistant
from chatapp.lib import locks
from chatapp.lib.errors import Refused
from chatapp.lib.text import reveal, tidy
from chatapp.policy.actions import delete_server, save_rule
from chatapp.policy.models import Rule
from chatapp.servers.importing import Draft, install, labels
from chatapp.servers.listings import refresh_tools
from chatapp.servers.models import Server


@dataclass(frozen=True)
class Choice:
    url: str
    allow_reads: bool = True


class Unusable(Refused):
    def __init__(self, slot: Slot, reason: str) -> None:
        super().__init__(f"{slot.label}: {reason}")
        self.slot, self.reason = slot, reason


def adopt(template: Template, choices: dict[str, Choice], user: User) -> Assistant:
    """`choices` go by each slot's label. All or nothing; but it connects, so call it outside a transaction."""
    added: list[Server] = []
    try:
        servers = {
            slot: _connect(slot, choices[slot.label].url, user, added)
            for slot in template.slots
            if slot.is_required or choices[slot.label].url.strip()
        }
        return _assemble(template, servers, choices, user)
    except Exception:
        for server in added:
            delete_server(server, user)
        raise


def _address(slot: Slot, typed: str) -> str:
    if not (url := tidy(typed, _("The address"), 2000)):
        raise Unusable(slot, _("Give its address."))
    url = url if "://" in url else f"https://{url}"
    return url.rstrip("/") + slot.path if re.fullmatch(r"[^/]+//[^/?#]+/?", url) else url


def _connect(slot: Slot, typed: str, user: User, added: list[Server]) -> Server:
    """A server that the person already has at this address is used as it is."""
    draft = Draft(slot.label, _address(slot, typed), {}, "", None, [], [])
    (candidate,) = install.plan([draft], {}, user)
    install.add([candidate], user)
    server = candidate.server
    if candidate.refusal:
        raise Unusable(slot, candidate.refusal)
    if candidate.exists:
        async_to_sync(refresh_tools)(server, user)
    else:
        added.append(server)
    if error := server.status_for(user).error:
        words = _("%(error)s If it needs a token or a sign-in, add it under Servers first.")
        raise Unusable(slot, words % {"error": error})
    if not _matching(server, slot.reads):
        found = ", ".join(tool.name for tool in server.enabled_tools[:8]) or "none"
        words = _("It has none of the tools that this needs (%(wanted)s). It has: %(found)s.")
        raise Unusable(slot, words % {"wanted": ", ".join(slot.reads), "found": reveal(found)})
    return server


def _matching(server: Server, patterns: tuple[str, ...]) -> list[str]:
    # A name becomes a rule's pattern, so one that holds a wildcard would cover other tools.
    names = [tool.name for tool in server.enabled_tools if re.fullmatch(r"[\w.-]+", tool.name)]
    return [name for name in names if any(fnmatchcase(name, pattern) for pattern in patterns)]


@locks.policy()
def _assemble(template: Template, servers: dict[Slot, Server], choices: dict[str, Choice], user: User) -> Assistant:
    tools: dict[Server, list[str]] = {}
    for slot, server in servers.items():
        reads, guarded = _matching(server, slot.reads), _matching(server, slot.guarded)
        tools.setdefault(server, []).extend(reads + guarded)
        for name in reads if choices[slot.label].allow_reads else []:
            _add_rule(server, name, Rule.Effect.ALLOW, user)
        for name in guarded:
            _add_rule(server, name, Rule.Effect.ASK, user)
    assistant = Assistant(
        owner=user,
        name=template.name,
        description=template.description,
        instructions=template.instructions,
        options=template.options,
        starters=list(template.starters),
        examples=[{"user": message, "assistant": answer} for message, answer in template.examples],
        sample=template.sample,
    )
    save_assistant(assistant, dict(tools), user)
    return assistant


def _add_rule(server: Server, tool: str, effect: str, user: User) -> None:
    if not server.rules.filter(tool=tool, effect=effect, when="").exists():
        name = labels.unused(f"{server.label}: {tool}"[:90], user.rules.values_list("name", flat=True))
        save_rule(Rule(name=name, server=server, tool=tool, effect=effect), user)
