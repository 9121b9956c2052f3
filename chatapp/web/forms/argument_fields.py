"""One argument of a tool, as a field that shows its value and reads what was typed, JSON included."""

import json
import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from chatapp.lib import pretty, schemas
from chatapp.lib.data import as_object
from chatapp.lib.errors import Refused
from chatapp.lib.schemas import Schema
from chatapp.lib.text import clip, humanize, one_line_end, reveal
from chatapp.servers.schemas import arguments, dialects
from chatapp.web.forms.fields import marked, read_number_for

ABSENT: Any = object()
_SCALARS = ("string", "number", "integer")
_JSON_LIST = re.compile(r'\s*\[\s*["\]]')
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


@dataclass
class Argument:
    path: tuple[str, ...]
    schema: Schema
    root: Schema
    is_required: bool  # if the object that holds it is given
    value: Any = ABSENT
    is_new: bool = False  # the call is being made, not edited
    is_in_optional: bool = False  # an object that holds it may be left out
    members: list["Argument"] = field(default_factory=list)  # an object has these fields in place of its own

    @property
    def key(self) -> str:
        return "-".join(["arg", *(name.encode().hex() for name in self.path)])

    @property
    def leaves(self) -> list["Argument"]:
        return [leaf for member in self.members for leaf in member.leaves] or [self]

    @cached_property
    def kind(self) -> str:
        if self._choices:
            return "choice"
        kind = schemas.kind(self.schema) or {str: "string", int: "number", float: "number"}.get(type(self.value))
        if kind in _SCALARS:
            return kind
        if kind == "array" and self.is_new and self.value is ABSENT and schemas.kind(self._items) in _SCALARS:
            return "lines"
        return "json"

    @property
    def _choices(self) -> list[Any]:
        if schemas.kind(self.schema) == "boolean":
            return [True, False]
        if "enum" in self.schema and dialects.is_well_formed("enum", self.schema):
            return list(self.schema["enum"])
        return []

    @cached_property
    def _items(self) -> Schema:
        if "prefixItems" in self.schema:
            return {}
        return schemas.plain(as_object(self.schema.get("items")), self.root)

    @cached_property
    def _outline(self) -> Any:
        if self.kind != "json" or self.value is not ABSENT:
            return None
        return outline(self.schema, self.root)

    @property
    def _starts_from_outline(self) -> bool:
        return bool(self.is_new and self.is_required and not self.is_in_optional and self._outline)

    @cached_property
    def text(self) -> str:
        """What its field holds at first."""
        if self._starts_from_outline:
            return pretty.dumps(self._outline)
        if self.value is None or self.value is ABSENT:
            return ""
        if self.kind == "json":
            return pretty.dumps(self.value)
        if self.kind == "string" and isinstance(self.value, str):
            return one_line_end(self.value)
        return _json(self.value)

    def form_field(self) -> forms.CharField:
        label = " › ".join(reveal(humanize(name)) for name in self.path)
        return forms.CharField(
            label=marked(label, self.is_required and not self.is_in_optional),
            initial=self.text,
            required=False,
            strip=False,
            widget=self._widget(),
            help_text=reveal(f"{clip(str(self.schema.get('description') or ''), 300)} {self._hint()}".strip()),
        )

    def _widget(self) -> forms.Widget:
        if self.kind == "choice":
            options = {_json(each): reveal(each if isinstance(each, str) else _json(each)) for each in self._choices}
            return forms.Select(choices=list({self.text: self.text, "": _("Not given"), **options}.items()))
        if self.kind == "json":
            return forms.Textarea(attrs={"rows": 4, "class": "mono"})
        if self.kind == "lines" or (self.is_new and self.kind == "string" and "format" not in self.schema):
            return forms.Textarea(attrs={"rows": 1, "dir": "auto"})  # it may well need several lines
        if "\n" in self.text or len(self.text) > (30 if " " in self.text else 60):  # 30 fit on a phone
            return forms.Textarea(attrs={"rows": 4})
        return forms.TextInput(attrs={"autocomplete": "off"})

    def _hint(self) -> str:
        if self.kind == "lines" and isinstance(self._items.get("enum"), list):
            choices = clip(", ".join(map(str, self._items["enum"])), 300)
            return _("One on each line, from: %(choices)s.") % {"choices": choices}
        if self.kind == "lines":
            return _("One on each line.")
        if self.kind != "json":
            return ""
        if not self._outline or self._starts_from_outline:
            return _("As JSON.")
        return _("As JSON, in this shape: %(outline)s") % {"outline": clip(_json(self._outline), 600)}

    def read(self, text: str) -> Any:
        """The value, or ABSENT. Raises ValidationError."""
        if text == self.text and self._starts_from_outline:
            raise ValidationError(_("Put your own values in this outline."))
        # Spaces count in text, and so does no text at all: a tool may replace a word with either.
        if self.kind == "string" and (text or (self.is_required and not self.schema.get("minLength"))):
            return text
        if not text.strip():
            if not self.is_required:
                return ABSENT
            if dialects.is_nullable(self.schema):
                return None
            raise ValidationError(_("The tool needs this."))
        if self.kind in _SCALARS:
            return read_number_for(self.schema, text)
        if self.kind == "lines":
            return self._read_lines(text)
        return read_json(text)

    def _read_lines(self, text: str) -> Any:
        """A JSON list is taken too, as it is the only way to give an empty list, or an entry with a line break."""
        is_text = schemas.kind(self._items) == "string"
        if _JSON_LIST.match(text) or (not is_text and text.lstrip().startswith("[")):
            return read_json(text)
        lines = {number: line for number, line in enumerate(text.split("\n"), 1) if line.strip()}
        if is_text:
            return list(lines.values())
        entries = []
        for number, line in lines.items():
            try:
                entries.append(read_number_for(self._items, line))
            except ValidationError as error:
                words = _("Line %(number)s: %(why)s")
                raise ValidationError(words % {"number": number, "why": error.message}) from None
        return entries


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def read_json(text: str) -> Any:
    """Raises ValidationError, which explains a slip in plain words."""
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
