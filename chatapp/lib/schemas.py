"""The little of a tool's JSON Schema that forms need. The schema comes from outside, and may be any shape."""

from typing import Any
from urllib.parse import unquote

from chatapp.lib.data import as_object, as_objects

Schema = dict[str, Any]
MOST_WRAPPERS = 8  # References can lead in a circle.


def properties(schema: Schema, root: Schema | None = None) -> dict[str, Schema]:
    """Each argument's plain schema. `root` is the whole of the tool's, if this is a part of it."""
    described = as_object(schema.get("properties"))
    return {name: plain(as_object(entry), root or schema) for name, entry in described.items()}


def kinds(schema: Schema) -> dict[str, str]:
    """Each argument's JSON type, or "" if it has no single one."""
    return {name: kind(entry) for name, entry in properties(schema).items()}


def kind(schema: Schema) -> str:
    given = schema.get("type")
    names = [name for name in (given if isinstance(given, list) else [given]) if name != "null"]
    return names[0] if len(names) == 1 and isinstance(names[0], str) else ""


def required(schema: Schema) -> list[Any]:
    return names if isinstance(names := schema.get("required"), list) else []


def defaults(schema: Schema, root: Schema | None = None) -> dict[str, Any]:
    described = properties(schema, root)
    return {name: entry["default"] for name, entry in described.items() if entry.get("default") is not None}


def plain(entry: Schema, root: Schema) -> Schema:
    """Merged with what its local reference points at, or with its only branch. "Or null" becomes `nullable`."""
    for _ in range(MOST_WRAPPERS):
        if "$ref" in entry:
            entry = _target(entry["$ref"], root) | _without(entry, "$ref")
            continue
        keyword = next((keyword for keyword in ("anyOf", "oneOf", "allOf") if keyword in entry), "")
        branches = as_objects(entry.get(keyword))
        options = [branch for branch in branches if branch.get("type") != "null"]
        if len(options) < len(branches):
            entry = entry | {"nullable": True}
        if len(options) != 1 or "properties" in entry:
            break
        entry = options[0] | _without(entry, keyword)
    return entry


def _without(entry: Schema, keyword: str) -> Schema:
    return {key: value for key, value in entry.items() if key != keyword}


def _target(reference: Any, root: Schema) -> Schema:
    start, *steps = unquote(str(reference)).split("/")
    found: Any = root if start == "#" else {}
    for step in steps:
        if isinstance(found, list):
            found = {str(position): entry for position, entry in enumerate(found)}
        found = as_object(found).get(step.replace("~1", "/").replace("~0", "~"))
    return as_object(found)
