"""A server's tools for tests and checks: from its saved listing, or from the server. Nothing here is stored."""

import asyncio
import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from asgiref.sync import async_to_sync

from chatapp.lib.data import Data
from chatapp.lib.errors import Refused
from chatapp.lib.scrub import Scrubber
from chatapp.lib.threads import in_thread
from chatapp.servers.auth.access import Access
from chatapp.servers.mcp.errors import ServerError
from chatapp.servers.models import Server, Tool

LARGEST_LISTING = 16_000_000
AT_ONCE = 8


@dataclass(frozen=True)
class Source:
    """Where the tools of one server come from."""

    server: Server  # Its row may have been rolled back.
    file: str = ""
    unset: list[str] = field(default_factory=list)  # variables that it cannot be reached without


@dataclass(frozen=True)
class Listing:
    tools: list[Tool]
    problem: str = ""


def fetch(sources: Iterable[Source]) -> dict[str, Listing]:
    """By each server's label."""
    return async_to_sync(_fetch_all)(list(sources))


async def _fetch_all(sources: list[Source]) -> dict[str, Listing]:
    places = asyncio.Semaphore(AT_ONCE)

    async def fetch_one(source: Source) -> tuple[str, Listing]:
        try:
            async with places:
                found = read(Path(source.file)) if source.file else await _ask(source)
        except Refused as refusal:
            return source.server.label, Listing([], str(refusal))
        tools = {}
        for entry in found:
            tool = tools[entry["name"]] = Tool(server=source.server, name=entry["name"])
            tool.definition = entry
        return source.server.label, Listing(list(tools.values()))

    return dict(await asyncio.gather(*map(fetch_one, sources)))


async def _ask(source: Source) -> list[Data]:
    from chatapp.servers.mcp import client  # The SDK takes most of a second to load.

    if source.unset:
        raise Refused(f"It could not be listed, because ${{{source.unset[0]}}} is not set.")
    try:
        return (await client.list_tools(await in_thread(_access_to, source.server))).tools
    except ServerError as error:
        raise Refused(f"It could not be listed. {error.message}") from None


def _access_to(server: Server) -> Access:
    """A sign-in must not follow a server to the new address that a file gives it."""
    stored = Server.objects.filter(pk=server.pk).first()
    if stored and stored.destination == server.destination:
        return Access.of(stored, None)
    return Access(server, allow_private=True)


def read(file: Path) -> list[Data]:
    """Takes a `tools/list` result, the JSON-RPC reply around one, or only its array. Raises Refused."""
    from chatapp.servers.mcp import client, definitions

    try:
        with file.open("rb") as source:
            content = source.read(LARGEST_LISTING + 1)
    except OSError as error:
        raise Refused(f"Its listing {file} cannot be read: {error.strerror}.") from None
    if len(content) > LARGEST_LISTING:
        raise Refused(f"Its listing {file} is larger than {LARGEST_LISTING // 10**6} MB.")
    try:
        found = _unwrap(Scrubber([]).data(json.loads(content)), file)
        tools: list[Data] = definitions.usable("tools/list", {"tools": found})["tools"]
    except json.JSONDecodeError as error:
        raise Refused(f"Its listing {file} is not JSON. Line {error.lineno}: {error.msg}.") from None
    except (ValueError, RecursionError):
        raise Refused(f"Its listing {file} is not JSON in UTF-8 or UTF-16, or is nested too deeply.") from None
    if len(tools) > client.MOST_TOOLS:
        raise Refused(f"Its listing {file} has more than {client.MOST_TOOLS} tools.")
    return [{**tool, "title": tool["title"] or ""} for tool in tools]


def _unwrap(saved: Any, file: Path) -> list[Any]:
    if isinstance(saved, dict):
        saved = saved.get("result", saved)
    if isinstance(saved, dict):
        if saved.get("nextCursor"):
            raise Refused(f"Its listing {file} is only the first page of its tools.")
        saved = saved.get("tools")
    if not isinstance(saved, list) or not all(isinstance(tool, dict) and "name" in tool for tool in saved):
        raise Refused(f'Its listing {file} is not a tools/list result, such as {{"tools": [{{"name": …}}]}}.')
    return saved


def save(tools: Iterable[Tool], file: Path) -> None:
    """In the order of their names, so that a diff shows only what changed. Raises OSError."""
    listed = [{"name": tool.name, **tool.titled_definition} for tool in sorted(tools, key=lambda tool: tool.name)]
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps({"tools": listed}, indent=2) + "\n", encoding="utf-8")
