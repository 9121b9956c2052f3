"""A tool's schema as providers take it. One that they refuse would fail every request of its chat."""

import json
from functools import lru_cache
from typing import Any

from jsonschema import Draft7Validator, Draft202012Validator

from chatapp.lib.data import as_object, as_objects
from chatapp.lib.schemas import Schema, followed

_META_SCHEMAS = [dialect(dialect.META_SCHEMA) for dialect in (Draft7Validator, Draft202012Validator)]
_VALUES = ("default", "const", "enum", "examples")
_NAMED = ("properties", "$defs", "definitions")  # their keys are names, even one such as "default"
_BRANCHES = ("allOf", "anyOf", "oneOf")


def portable(schema: Schema) -> Schema:
    """An argument whose schema is broken keeps its description, and takes any value. Its server still checks it."""
    return _portable(json.dumps(schema))


@lru_cache(1000)
def _portable(text: str) -> Schema:
    schema: Schema = _with_items(_plain_at_the_top(json.loads(text)))
    if _is_valid(schema):
        return schema
    given = schema.get("properties", {})
    loose = {name: {"description": str(as_object(entry).get("description") or "")} for name, entry in given.items()}
    mended = {**schema, "properties": loose | {name: entry for name, entry in given.items() if _is_valid(entry)}}
    return mended if _is_valid(mended) else {"type": "object", "properties": loose}


def _plain_at_the_top(schema: Schema) -> Schema:
    """OpenAI takes these keywords only further down. The model still sees the arguments of each branch."""
    plain = {key: entry for key, entry in schema.items() if key not in (*_BRANCHES, "not", "enum", "const")}
    for branch in (branch for key in _BRANCHES for branch in as_objects(schema.get(key))):
        plain["properties"] = as_object(followed(branch, schema).get("properties")) | plain.get("properties", {})
    return plain


def _is_valid(schema: Schema) -> bool:
    try:
        return any(meta.is_valid(schema) for meta in _META_SCHEMAS)
    except RecursionError:
        return False


def _with_items(schema: Any) -> Any:
    """OpenAI wants `items` on every array, which JSON Schema does not."""
    if isinstance(schema, list):
        return [_with_items(entry) for entry in schema]
    if not isinstance(schema, dict):
        return schema
    inner = {key: _under(key, entry) for key, entry in schema.items()}
    is_array = "array" in (kind if isinstance(kind := schema.get("type"), list) else [kind])
    return inner | {"items": {}} if is_array and "items" not in schema else inner


def _under(keyword: str, entry: Any) -> Any:
    if keyword in _NAMED and isinstance(entry, dict):
        return {name: _with_items(schema) for name, schema in entry.items()}
    return entry if keyword in _VALUES else _with_items(entry)
