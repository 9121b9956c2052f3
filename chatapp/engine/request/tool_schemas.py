"""A tool's schema as providers take it. One that they refuse would fail every request of its chat.

The copy only guides the model. Calls are checked against the schema that the server gave, so the copy may allow more.
"""

import json
import re
import time
from functools import lru_cache
from typing import Any

from chatapp.lib.data import as_object, as_objects
from chatapp.lib.schemas import Schema
from chatapp.servers.schemas import dialects
from chatapp.servers.schemas.dialects import BOUNDS, BRANCHES, COUNTS
from chatapp.servers.schemas.reader import SchemaReader, matches

DEEPEST = 20  # Below this many schemas, an argument takes any value.
LARGEST_COUNT = 1_000  # llama.cpp spells a count out in its grammar, and fails on a large one.
LONGEST_HINT = 200
LONGEST_LINKING = 1  # seconds of processor time

_KEPT_IF_WELL_FORMED = (*BOUNDS, *BOUNDS.values(), "multipleOf", "enum", "const", "default", "example")
_KEPT_IF_OF_TYPE = {
    **dict.fromkeys(("title", "description", "format", "contentEncoding", "contentMediaType"), str),
    **dict.fromkeys(("uniqueItems", "deprecated", "readOnly", "writeOnly"), bool),
    "examples": list,
}
_WITH_ONE_SCHEMA = ("propertyNames", "contains", "not", "if", "then", "else")
_TYPES = {
    **{name: name for name in dialects.TYPES},
    **dict.fromkeys(("int", "int32", "int64", "long"), "integer"),
    **dict.fromkeys(("float", "double", "decimal"), "number"),
    **{"str": "string", "bool": "boolean", "list": "array", "dict": "object", "map": "object"},
}
# OpenAI refuses lookarounds and `\p{L}`. llama.cpp refuses most escapes, and a pattern without both anchors.
_PLAIN_PATTERN = re.compile(r"\^(?:[\w @:,/|.-][?*+]?|\[\^?[\w @:,/.+-]+\](?:[?*+]|\{\d{1,3}(?:,\d{0,3})?\})?)*+\$")


def portable(schema: Schema) -> Schema:
    """A keyword that is broken is left out. A limit that a provider may refuse moves into the description."""
    return _portable(json.dumps(schema))


@lru_cache(1000)
def _portable(text: str) -> Schema:
    return _Copier(json.loads(text)).copy_all()


class _Copier:
    def __init__(self, schema: Schema) -> None:
        self._reader = SchemaReader(schema, time.thread_time() + LONGEST_LINKING)
        self._names: dict[int, str] = {}  # under `$defs`, by the id of what a reference points at
        self._waiting: list[Schema] = []

    def copy_all(self) -> Schema:
        top = self._copy(self._plain_at_the_top(), 0)
        definitions = {}
        while self._waiting:
            target = self._waiting.pop()
            definitions[self._names[id(target)]] = self._copy(target, 0)
        if definitions:
            top["$defs"] = definitions
        return top

    def _plain_at_the_top(self) -> Schema:
        """OpenAI takes these keywords only further down. The model still sees the arguments of each branch."""
        root = self._reader.root
        properties: Schema = {}
        required = []
        parts, seen = [(root, True)], set()
        while parts:
            part, always_applies = parts.pop(0)
            if id(part) in seen:
                continue
            seen.add(id(part))
            for name, entry in as_object(part.get("properties")).items():
                properties[name] = _either(properties.get(name, entry), entry, is_choice=not always_applies)
            if always_applies and "required" in part and dialects.is_well_formed("required", part):
                required += part["required"]
            if isinstance(target := self._reader.target(part), dict):
                parts.append((target, always_applies))
            for keyword in BRANCHES:
                parts += [(each, always_applies and keyword == "allOf") for each in as_objects(part.get(keyword))]
        left_out = (*BRANCHES, "not", "enum", "const", "nullable", "x-nullable")
        plain = {keyword: value for keyword, value in root.items() if keyword not in left_out}
        return plain | {"type": "object", "properties": properties, "required": required}

    def _copy(self, schema: Any, depth: int) -> Schema:
        if not isinstance(schema, dict) or depth > DEEPEST:
            return {}
        copy = _copy_values(schema)
        if isinstance(target := self._reader.target(schema), dict):
            copy["$ref"] = f"#/$defs/{self._name(target, str(schema.get('$ref')))}"
        for keyword in BRANCHES:
            if keyword in schema and dialects.is_well_formed(keyword, schema):
                copy[keyword] = [self._copy(branch, depth + 1) for branch in schema[keyword]]
        for keyword in _WITH_ONE_SCHEMA:
            if isinstance(schema.get(keyword), dict):
                copy[keyword] = self._copy(schema[keyword], depth + 1)
        copy |= self._copy_members(schema, depth + 1)
        if "array" in dialects.type_names(copy) or "items" in schema or "prefixItems" in schema:
            copy |= self._copy_items(schema, depth + 1)
        return copy

    def _name(self, target: Schema, reference: str) -> str:
        """Some providers follow a reference only into `$defs`, and refuse one that leads nowhere."""
        if id(target) not in self._names:
            name = re.sub(r"[^A-Za-z0-9_.-]", "_", reference.rpartition("/")[2])[:60] or "_"
            while name in self._names.values():
                name = f"{name}_{len(self._names)}"
            self._names[id(target)] = name
            self._waiting.append(target)
        return self._names[id(target)]

    def _copy_members(self, schema: Schema, depth: int) -> Schema:
        copy: Schema = {}
        if isinstance(properties := schema.get("properties"), dict):
            given = {name: entry for name, entry in properties.items() if entry is not False}
            copy["properties"] = {name: self._copy(entry, depth) for name, entry in given.items()}
        if schema.get("required") and dialects.is_well_formed("required", schema):
            copy["required"] = list(dict.fromkeys(schema["required"]))
        others = schema.get("additionalProperties")
        if patterned := list(as_object(schema.get("patternProperties")).values()):
            choices = [self._copy(entry, depth) for entry in patterned]
            copy["additionalProperties"] = {"anyOf": choices} if choices[1:] else choices[0]
        elif isinstance(others, bool):
            copy["additionalProperties"] = others
        elif isinstance(others, dict):
            copy["additionalProperties"] = self._copy(others, depth) or True
        return copy

    def _copy_items(self, schema: Schema, depth: int) -> Schema:
        """OpenAI wants `items` on every array, and as one schema."""
        first, rest = dialects.tuple_parts(schema)
        if not first:
            return {"items": self._copy(rest, depth)}
        return {"prefixItems": [self._copy(entry, depth) for entry in first], "items": self._copy(rest, depth)}


def _either(earlier: Any, later: Any, *, is_choice: bool) -> Any:
    """The branches of a union often each give one value for the same name, and the model needs to see them all."""
    if not is_choice or earlier == later:
        return earlier
    if as_object(earlier).keys() == {"anyOf"} and isinstance(earlier["anyOf"], list):
        return {"anyOf": [*earlier["anyOf"], later]}
    return {"anyOf": [earlier, later]}


def _copy_values(schema: Schema) -> Schema:
    """The keywords that hold no schema."""
    copy = {name: schema[name] for name, kind in _KEPT_IF_OF_TYPE.items() if isinstance(schema.get(name), kind)}
    for keyword in (*_KEPT_IF_WELL_FORMED, *COUNTS):
        if keyword in schema and dialects.is_well_formed(keyword, schema):
            copy[keyword] = schema[keyword]
    for bound, exclusive in BOUNDS.items():
        if schema.get(exclusive) is True and bound in copy:
            copy[exclusive] = copy.pop(bound)
    copy |= _copy_type(schema)
    if "enum" in copy and None not in copy["enum"] and dialects.is_nullable(schema):
        copy["enum"] = [*copy["enum"], None]

    hints = {keyword: copy.pop(keyword) for keyword in COUNTS if copy.get(keyword, 0) > LARGEST_COUNT}
    if "enum" not in copy and schema.get("enum"):
        hints["choices"] = json.dumps(schema["enum"], ensure_ascii=False)
    if isinstance(pattern := schema.get("pattern"), str):
        if _PLAIN_PATTERN.fullmatch(pattern) and matches(pattern, "") is not None:
            copy["pattern"] = pattern
        elif "format" not in copy:
            hints["pattern"] = pattern
    if said := [f"({name}: {value})" for name, value in hints.items() if len(str(value)) <= LONGEST_HINT]:
        copy["description"] = " ".join([copy.get("description", ""), *said]).strip()
    return copy


def _copy_type(schema: Schema) -> Schema:
    names = [_TYPES.get(str(name).lower()) for name in dialects.type_names(schema)]
    if not names or None in names:
        return {}
    if dialects.is_nullable(schema):
        names.append("null")
    names = list(dict.fromkeys(names))
    if len(names) == 1:
        return {"type": names[0]}
    return {"type": names}
