"""The little of a tool's JSON Schema that forms need. The schema comes from outside, and may be any shape."""

from typing import Any

from chatapp.lib.data import as_object, as_objects

Schema = dict[str, Any]


def properties(schema: Schema) -> dict[str, Schema]:
    """Each argument's schema, with a local reference followed and "or null" left out."""
    return {name: _plain(as_object(entry), schema) for name, entry in as_object(schema.get("properties")).items()}


def kinds(schema: Schema) -> dict[str, str]:
    """Each argument's JSON type, or "" if it has no single one."""
    return {name: kind(entry) for name, entry in properties(schema).items()}


def kind(schema: Schema) -> str:
    given = schema.get("type")
    names = [name for name in (given if isinstance(given, list) else [given]) if name != "null"]
    return names[0] if len(names) == 1 and isinstance(names[0], str) else ""


def required(schema: Schema) -> list[Any]:
    return names if isinstance(names := schema.get("required"), list) else []


def defaults(schema: Schema) -> dict[str, Any]:
    return {name: entry["default"] for name, entry in properties(schema).items() if entry.get("default") is not None}


def _plain(entry: Schema, root: Schema) -> Schema:
    options = [option for option in as_objects(entry.get("anyOf")) if option.get("type") != "null"]
    if len(options) == 1:
        entry = options[0] | entry
    return followed(entry, root)


def followed(entry: Schema, root: Schema) -> Schema:
    """With what its local reference points at, if it has one."""
    section, _, name = str(entry.get("$ref")).removeprefix("#/").partition("/")
    return as_object(as_object(root.get(section)).get(name)) | entry
