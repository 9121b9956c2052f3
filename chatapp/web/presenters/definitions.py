"""A tool's definition, and what its server has changed in it, for its owner to read before accepting it."""

import difflib
import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from chatapp.lib import pretty, schemas
from chatapp.lib.data import as_object
from chatapp.lib.text import reveal, shared_start
from chatapp.servers.models import Tool

_KINDS = {
    "string": gettext_lazy("text"),
    "integer": gettext_lazy("whole number"),
    "number": gettext_lazy("number"),
    "boolean": gettext_lazy("yes or no"),
    "array": gettext_lazy("list"),
}
_LIMITS = {
    "minimum": gettext_lazy("at least {}"),
    "exclusiveMinimum": gettext_lazy("over {}"),
    "maximum": gettext_lazy("at most {}"),
    "exclusiveMaximum": gettext_lazy("under {}"),
    "maxLength": gettext_lazy("at most {} characters"),
    "format": gettext_lazy("as {}"),
    "pattern": gettext_lazy("matching {}"),
    "const": gettext_lazy("always {}"),
    "default": gettext_lazy("{} if not given"),
}
_CLAIMS = {
    ("readOnlyHint", True): gettext_lazy("only reads"),
    ("readOnlyHint", False): gettext_lazy("changes data"),
    ("destructiveHint", True): gettext_lazy("can overwrite or delete"),
    ("idempotentHint", True): gettext_lazy("has the same effect if run twice"),
    ("openWorldHint", True): gettext_lazy("reaches outside systems"),
}

LONGEST_DIFF = 2_000  # lines; comparing more could take minutes, so the whole of both is shown
LONGEST_LEAD = 80  # characters that are shown of what a changed line still begins or ends with
LONGEST_TITLE = 200

_PARTS = {
    "title": gettext_lazy("Title"),
    "description": gettext_lazy("Description"),
    "inputSchema": gettext_lazy("Arguments"),
    "annotations": gettext_lazy("Annotations"),
}
_ABSENT: Any = object()


def definition(tool: Tool) -> dict[str, Any]:
    schema, required = tool.input_schema, schemas.required(tool.input_schema)
    return {
        "parameters": [
            {"name": name, "terms": _terms(entry, name in required), "description": str(entry.get("description") or "")}
            for name, entry in schemas.properties(schema).items()
        ],
        "claims": [words for (hint, value), words in _CLAIMS.items() if tool.annotations.get(hint) is value],
        "json": pretty.dumps({"name": tool.name, **tool.titled_definition}),
    }


def _terms(schema: dict[str, Any], is_required: bool) -> str:
    kind = schemas.kind(schema)
    words = str(_KINDS.get(kind, kind))
    if kind == "array" and (inner := schemas.kind(as_object(schema.get("items")))):
        words = _("list of %(kind)s values") % {"kind": _KINDS.get(inner, inner)}
    if isinstance(choices := schema.get("enum"), list):
        words = _("one of %(json)s") % {"json": ", ".join(map(_json, choices))}
    limits = [text.format(_json(schema[key])) for key, text in _LIMITS.items() if schema.get(key) is not None]
    return " · ".join(filter(None, [_("Required") if is_required else _("Optional"), words, *limits]))


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


@dataclass(frozen=True)
class Place:
    title: str
    removed: list[str]
    added: list[str]


@dataclass(frozen=True)
class Changes:
    places: list[Place]  # only what differs, so that no change is out of view behind what does not
    whole: list[str]  # the lines of the new definition


def changes(tool: Tool) -> Changes:
    """Between the definition that was accepted and the one that is offered."""
    before: Any = None if tool.is_new else tool.titled_definition
    after: Any = tool.offered
    places: list[Place] = []
    whole: list[str] = []
    for key, title in _PARTS.items():
        is_text = key in ("title", "description")
        if key in after:
            whole += [str(title), *(f"  {reveal(line)}" for line in _lines(after[key], is_text=is_text))]
        if before is not None:
            places += _places(before.get(key, _ABSENT), after.get(key, _ABSENT), str(title), is_text=is_text)
    return Changes(places, whole)


def _places(before: Any, after: Any, title: str, *, is_text: bool = False) -> Iterator[Place]:
    if isinstance(before, dict) and isinstance(after, dict):
        for key in before | after:
            inner = f"{title} › {key}"
            if len(inner) > LONGEST_TITLE:
                inner = f"…{inner[-LONGEST_TITLE:]}"
            yield from _places(before.get(key, _ABSENT), after.get(key, _ABSENT), inner)
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        for position, pair in enumerate(zip(before, after, strict=True)):
            yield from _places(*pair, f"{title} › {position}")
    else:
        is_text = is_text or (isinstance(before, str) and isinstance(after, str))
        for removed, added in _differences(_lines(before, is_text=is_text), _lines(after, is_text=is_text)):
            if removed and added:
                removed[0], added[0] = _from_the_difference(removed[0], added[0])
            yield Place(reveal(title), [*map(reveal, removed)], [*map(reveal, added)])


def _lines(value: Any, *, is_text: bool) -> list[str]:
    if value is _ABSENT:
        return []
    text = value if is_text else pretty.dumps(value, sort_keys=True)
    return str(text).split("\n")


def _differences(before: list[str], after: list[str]) -> Iterator[tuple[list[str], list[str]]]:
    start = shared_start(before, after)
    before, after = before[start:], after[start:]
    end = shared_start(before[::-1], after[::-1])
    before, after = before[: len(before) - end], after[: len(after) - end]
    lines, counts = len(before) + len(after), Counter(after)
    # The comparison's cost follows the pairs of equal lines.
    if lines > LONGEST_DIFF or sum(counts[line] for line in before) > max(10 * lines, 20_000):
        yield before, after
        return
    for verb, old, old_end, new, new_end in difflib.SequenceMatcher(None, before, after).get_opcodes():
        if verb != "equal":
            yield before[old:old_end], after[new:new_end]


def _from_the_difference(removed: str, added: str) -> tuple[str, str]:
    """A line can be a whole page of text, with its change in the middle or at the end."""
    start = shared_start(removed, added)
    end = shared_start(removed[start:][::-1], added[start:][::-1])
    if end > LONGEST_LEAD:
        removed, added = (f"{line[: LONGEST_LEAD - end]}…" for line in (removed, added))
    if start > LONGEST_LEAD:
        removed, added = (f"…{line[start - LONGEST_LEAD :]}" for line in (removed, added))
    return removed, added
