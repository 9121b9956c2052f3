"""Reading what a server lists, as leniently as real servers need."""

import json
import math
from contextlib import suppress
from typing import Any

import mcp
from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from chatapp.lib.data import Data, as_object, as_objects
from chatapp.servers.titles import tidy_title

LONGEST_DEFINITION = 100_000
_OFFERS: dict[str, tuple[str, type[BaseModel]]] = {
    "prompts/list": ("prompts", mcp.types.Prompt),
    "resources/list": ("resources", mcp.types.Resource),
    "resources/templates/list": ("resourceTemplates", mcp.types.ResourceTemplate),
}


def usable(method: str, reply: Data) -> Data:
    """One bad entry must not take the rest of a list with it."""
    if method == "initialize":
        return _usable_handshake(reply)
    if method == "tools/list":
        cursor = reply.get("nextCursor")
        return {"tools": _usable_tools(reply.get("tools")), "nextCursor": cursor if isinstance(cursor, str) else None}
    if method in _OFFERS:
        key, model = _OFFERS[method]
        if isinstance(reply.get(key), list):
            return reply | {key: [entry for entry in reply[key] if _is_valid(entry, model)]}
    return reply


def _usable_handshake(reply: Data) -> Data:
    """Sayso needs only its version, and whether it has tools, prompts and resources."""
    stated = as_object(reply.get("capabilities"))
    return {
        "protocolVersion": reply.get("protocolVersion"),
        "capabilities": {
            name: {} for name in ("tools", "prompts", "resources") if stated.get(name) not in (None, False)
        },
        "serverInfo": {"name": "", "version": ""},
    }


def _is_valid(entry: Any, model: type[BaseModel]) -> bool:
    try:
        model.model_validate(entry)
    except ValidationError:
        return False
    return True


def _usable_tools(tools: Any) -> list[dict[str, Any]]:
    """Mend what can be mended and drop the rest."""
    kept = []
    for tool in as_objects(tools):
        name = tool.get("name")
        if not isinstance(name, str) or not 0 < len(name) <= 128 or len(json.dumps(tool)) > LONGEST_DEFINITION:
            continue
        if as_object(tool.get("execution")).get("taskSupport") == "required":
            continue  # a client without Tasks may not call it
        hints = as_object(tool.get("annotations"))
        kept.append(
            {
                "name": name,
                "title": tidy_title(tool.get("title")) or None,
                "description": str(tool.get("description") or ""),
                "inputSchema": _mended(_finite(_input_schema(tool))),
                "annotations": {
                    key: hint
                    for key, hint in hints.items()
                    if (key.endswith("Hint") and type(hint) is bool) or (key == "title" and type(hint) is str)
                },
            }
        )
    return kept


def _input_schema(tool: Data) -> Data:
    """Some Java servers send it as text, and some Python servers under its name in Python."""
    schema = tool.get("inputSchema", tool.get("input_schema"))
    if isinstance(schema, str):
        with suppress(ValueError):
            schema = from_json(schema)
    return as_object(schema)


def _mended(schema: dict[str, Any]) -> dict[str, Any]:
    """The SDK and providers refuse a whole list for one schema whose top level has the wrong shape."""
    properties = {name: as_object(entry) for name, entry in as_object(schema.get("properties")).items()}
    mended = {**schema, "type": "object", "properties": properties}
    if not isinstance(schema.get("$schema"), str):
        mended.pop("$schema", None)
    if isinstance(required := mended.pop("required", None), list):
        mended["required"] = [name for name in required if isinstance(name, str)]
    return mended


def _finite(value: Any) -> Any:
    """Python servers write an open bound as Infinity, and a missing default as NaN. Neither is JSON."""
    if isinstance(value, dict):
        return {key: _finite(entry) for key, entry in value.items() if _is_json(entry)}
    return [_finite(entry) for entry in value if _is_json(entry)] if isinstance(value, list) else value


def _is_json(value: Any) -> bool:
    return not isinstance(value, float) or math.isfinite(value)
