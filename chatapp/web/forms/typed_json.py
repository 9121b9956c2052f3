"""JSON that a person types: an outline to start from, and a slip explained in plain words."""

import json
from typing import Any

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from chatapp.lib import schemas
from chatapp.lib.data import as_object
from chatapp.lib.errors import Refused
from chatapp.lib.schemas import Schema
from chatapp.lib.text import reveal
from chatapp.servers.schemas import arguments

DEEPEST_OUTLINE = 4
MOST_IN_OUTLINE = 40  # names
_BLANKS = {"string": "", "number": 0, "integer": 0, "boolean": False}
# By how the parser's own message begins.
_SLIPS = {
    "Expecting ','": gettext_lazy("A comma or a closing bracket is missing"),
    "Expecting ':'": gettext_lazy("A colon is missing"),
    "Expecting property name": gettext_lazy("A name in double quotes is missing"),
    "Expecting value": gettext_lazy("A value, such as a number or text in double quotes, is missing"),
    "Illegal trailing comma": gettext_lazy("There is a comma too many"),
    "Unterminated string": gettext_lazy("A double quote is never closed"),
    "Invalid control": gettext_lazy("A closing double quote is missing, or a line break is not written as \\n,"),
    "Invalid \\": gettext_lazy("A backslash needs a second one"),
    "Extra data": gettext_lazy("The value has already ended"),
}


def read_json(text: str) -> Any:
    """Raises ValidationError."""
    try:
        return arguments.parse_value(text)
    except Refused as refusal:
        if isinstance(refusal.__cause__, json.JSONDecodeError):
            raise ValidationError(_explain(refusal.__cause__, text)) from None
        raise ValidationError(str(refusal)) from None


def _explain(error: json.JSONDecodeError, text: str) -> str:
    slip = next((words for start, words in _SLIPS.items() if error.msg.startswith(start)), _("There is a slip"))
    rest = error.doc[error.pos :].strip().partition("\n")[0]
    if not rest:
        return _("This is not valid JSON. %(slip)s at the end.") % {"slip": slip}
    line = error.lineno + text[: len(text) - len(text.lstrip())].count("\n")  # the parser got the text trimmed
    message = _("This is not valid JSON. %(slip)s in line %(line)s, before “%(rest)s”.")
    return message % {"slip": slip, "line": line, "rest": reveal(rest[:30])}


def outline(schema: Schema, root: Schema) -> Any:
    """A value of the right shape with blanks in it, or None if the schema gives no shape."""
    room = iter(range(MOST_IN_OUTLINE))

    def blank(entry: Schema, depth: int) -> Any:
        kind = schemas.kind(entry)
        if entry.get("default") is not None or "const" in entry:
            return entry.get("const", entry.get("default"))
        if isinstance(entry.get("enum"), list) and entry["enum"]:
            return entry["enum"][0]
        if kind == "array":
            first = entry.get("prefixItems", entry.get("items"))
            parts = first if isinstance(first, list) else [entry.get("items")]
            if depth >= DEEPEST_OUTLINE or not first:
                return []
            return [
                blank(schemas.plain(as_object(part), root), depth + 1) for part, _ in zip(parts, room, strict=False)
            ]
        if kind == "object" or "properties" in entry:
            members = schemas.properties(entry, root) if depth < DEEPEST_OUTLINE else {}
            return {name: blank(members[name], depth + 1) for name, _ in zip(members, room, strict=False)}
        return _BLANKS.get(kind)

    return blank(schema, 0)
