"""A tool is used only as its server's owner accepted it. This catches a changed definition, not changed behaviour."""

from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from chatapp import jobs
from chatapp.accounts.models import User
from chatapp.audit.actions import record
from chatapp.lib import locks
from chatapp.lib.digest import fingerprint
from chatapp.lib.errors import Conflict
from chatapp.servers.mcp.client import MOST_TOOLS
from chatapp.servers.models import Server, Tool


def by_name(listed: list[dict[str, Any]]) -> dict[str, str]:
    return {entry["name"]: fingerprint({key: entry[key] for key in Tool.PARTS}) for entry in listed}


def _as_offered(entry: dict[str, Any]) -> dict[str, Any]:
    return {key: entry[key] for key in ("title", *Tool.PARTS) if key in entry}


def are_current(server: Server, listed: list[dict[str, Any]]) -> bool:
    """Whether `compare` would find nothing to change."""
    tools = server.listed_tools
    if any(tool.listed_title is None for tool in tools):
        return False
    known = {(tool.name, fingerprint(tool.offered or tool.titled_definition)) for tool in tools}
    found = {(entry["name"], fingerprint(_as_offered(entry))) for entry in listed}
    return found <= known if server.per_user or not listed else found == known


def compare(server: Server, listed: list[dict[str, Any]]) -> None:
    """Hold what is changed or new, and note what is gone."""
    pinned = {tool.name: tool for tool in server.tools.all()}
    # Not every account sees every tool, and a gateway that is starting can list nothing.
    if listed and not server.per_user:
        for name in pinned.keys() - {entry["name"] for entry in listed}:
            _note_gone(pinned[name])
    for entry in listed:
        definition = _as_offered(entry)
        tool = pinned.get(entry["name"])
        if not tool and len(pinned) < 2 * MOST_TOOLS:
            pinned[entry["name"]] = tool = Tool(server=server, name=entry["name"], is_new=server.is_pinned)
            tool.definition = definition
            tool.save()
        if not tool:
            continue
        if tool.is_gone or tool.listed_title is None:
            tool.is_gone = False
            if tool.listed_title is None:
                tool.listed_title = entry.get("title", "")
            tool.save()
        is_changed = fingerprint(definition) != fingerprint(tool.titled_definition)
        offered = definition if tool.is_new or is_changed else None
        if fingerprint(offered) != fingerprint(tool.offered):
            tool.offered, tool.changed_at = offered, timezone.now()
            tool.save()
            record("tool.held" if offered else "tool.restored", tool, server=server.pk, offered=tool.offered_pin)
            jobs.enqueue("review_open_calls")


def _note_gone(tool: Tool) -> None:
    if tool.is_gone:
        return
    record("tool.gone", tool, server=tool.server_id)
    if tool.is_new:
        tool.delete()
    else:
        tool.is_gone, tool.offered = True, None
        tool.save()
    jobs.enqueue("review_open_calls")


@locks.policy()
def accept(server: Server, pins: dict[str, str], actor: User) -> None:
    """`pins` gives, for each tool's name, the `offered_pin` of the definition that the owner read."""
    held = {tool.name: tool for tool in server.tools.exclude(offered=None)}
    for name, pin in pins.items():
        tool = held.get(name)
        if not tool or tool.offered_pin != pin:
            raise Conflict(_("“%(name)s” is not held as you saw it. Look at it again.") % {"name": name[:128]})
        tool.definition, tool.offered, tool.is_new = tool.offered, None, False
        tool.version += 1
        tool.save()
        record("tool.accepted", tool, actor, server=server.pk, definition=tool.pin)
