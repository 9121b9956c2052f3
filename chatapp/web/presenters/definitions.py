"""A tool's definition, as its server's page shows it."""

import json
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from chatapp.lib import pretty, schemas
from chatapp.lib.data import as_object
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


@dataclass(frozen=True)
class Parameter:
    name: str
    terms: str
    description: str


def definition(tool: Tool) -> dict[str, Any]:
    schema, required = tool.input_schema, schemas.required(tool.input_schema)
    return {
        "parameters": [
            Parameter(name, _terms(entry, name in required), str(entry.get("description") or ""))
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
