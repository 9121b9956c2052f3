"""Where in a parsed config its servers are."""

import re
from collections.abc import Iterator
from typing import Any

from chatapp.lib.data import as_list, as_object
from chatapp.lib.text import storable

URL_KEYS = ("httpurl", "url", "serverurl", "baseurl", "uri")
_SERVER_KEYS = {*URL_KEYS, "command", "cmd", "transport", "remotes", "packages", "serverlabel"}
_LISTS = {"mcpservers", "servers", "contextservers", "mcp"}

Entries = Iterator[tuple[str, dict[str, Any]]]


def fields(value: Any) -> dict[str, Any]:
    """A map in which `serverUrl` and `server_url` are both `serverurl`. Anything that is no map is empty."""
    pairs = as_object(value).items()
    return {re.sub(r"[\s_-]", "", str(key)).lower(): each for key, each in pairs if each is not None}


def as_text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    is_number = isinstance(value, int | float) and abs(value) < 10**100  # Python refuses to print a huge one
    return storable(str(value)).strip() if is_number or isinstance(value, str) else ""


def entries_in(document: Any) -> Entries:
    """Each server with its name, which may be empty."""
    if lists := list(_lists_in(document, set())):
        for each in lists:
            yield from _entries(each)
    elif _is_server(document):
        yield _own_name(document), fields(document)
    else:
        yield from ((name, entry) for name, entry in _entries(document) if _is_server(entry))


def _lists_in(value: Any, seen: set[int]) -> Iterator[Any]:
    # YAML's aliases can put one map in countless places.
    if not isinstance(value, dict) or id(value) in seen:
        return
    seen.add(id(value))
    for key, child in fields(value).items():
        if key == "tools" and (blocks := [tool for tool in as_list(child) if _is_tool_block(tool)]):
            yield blocks
        elif key == "extensions" and (servers := {name: each for name, each in _entries(child) if _is_server(each)}):
            yield servers  # Goose lists its built-in features here too.
        elif key.rpartition(".")[2] in _LISTS and not _is_server(child) and "servers" not in fields(child):
            yield child
        elif not _is_server(child):
            yield from _lists_in(child, seen)


def _entries(servers: Any) -> Entries:
    for name, entry in as_object(servers).items():
        if name != "inputs" and isinstance(entry, dict | str):
            is_address = isinstance(entry, str) and entry.startswith("http") and name != "$schema"
            yield as_text(name), {"url": entry} if is_address else fields(entry)
    for item in as_list(servers):
        entry = fields(item).get("server", item)  # as a registry lists them
        yield _own_name(entry), fields(entry)


def _is_server(value: Any) -> bool:
    # A server may itself be called "url" or "command", but then it is a map.
    found = fields(value)
    has_setting = any(key in found and not isinstance(found[key], dict) for key in _SERVER_KEYS)
    return has_setting or "url" in fields(found.get("transport"))


def _is_tool_block(tool: Any) -> bool:
    return fields(tool).get("type") == "mcp" or "serverurl" in fields(tool)


def _own_name(entry: Any) -> str:
    found = fields(entry)
    return as_text(found.get("serverlabel") or found.get("name") or found.get("label"))
