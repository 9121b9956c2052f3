"""A form made from a tool's schema."""

import json
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from chatapp.lib import pretty, schemas
from chatapp.lib.errors import Refused
from chatapp.lib.text import clip, humanize, one_line_end, reveal
from chatapp.servers import arguments
from chatapp.web.forms.fields import marked, read_number

MOST_FIELDS = 200
_ABSENT: Any = object()
_MORE_NAMES = ("anyOf", "oneOf", "allOf", "$ref", "if", "dependentSchemas", "patternProperties", "propertyNames")


class SchemaForm(forms.Form):
    """A field that is left as it was keeps its exact value, whatever a browser does to line ends or numbers."""

    def __init__(self, schema: dict[str, Any], current: dict[str, Any], *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._current, self._required = current, schemas.required(schema)
        described = schemas.properties(schema)
        needed = [name for name in self._required if isinstance(name, str)]
        names = list(dict.fromkeys([*current, *needed, *described]))
        shown = set(names[:MOST_FIELDS])
        self._schemas = {name: described.get(name, {}) for name in [*described, *names] if name in shown}
        self._keys = {name: f"arg-{name.encode().hex()}" for name in self._schemas}
        for name, key in self._keys.items():
            self.fields[key] = self._field(name)
        self.order_fields(self._keys.values())

    def _kind(self, name: str) -> str:
        schema = self._schemas[name]
        if self._choices(name):
            return "choice"
        kind = schemas.kind(schema) or {str: "string", int: "number", float: "number"}.get(
            type(self._current.get(name))
        )
        return kind if kind in ("string", "number", "integer") else "json"

    def _choices(self, name: str) -> list[Any]:
        schema = self._schemas[name]
        choices = [True, False] if schemas.kind(schema) == "boolean" else schema.get("enum")
        return choices if isinstance(choices, list) else []

    def _text(self, name: str) -> str:
        value, kind = self._current.get(name), self._kind(name)
        if value is None:
            return ""
        text = value if kind == "string" and isinstance(value, str) else _json(value)
        if kind == "json":
            text = pretty.dumps(value)
        return one_line_end(text)

    def _field(self, name: str) -> forms.CharField:
        kind, text = self._kind(name), self._text(name)
        widget: forms.Widget = forms.TextInput(attrs={"autocomplete": "off"})
        if kind == "choice":
            options = [
                (_json(each), reveal(each if isinstance(each, str) else _json(each))) for each in self._choices(name)
            ]
            widget = forms.Select(choices=list({text: text, "": _("Not given"), **dict(options)}.items()))
        elif kind == "json" or "\n" in text or len(text) > 60:
            widget = forms.Textarea(attrs={"rows": 4, "class": "mono" if kind == "json" else ""})
        hints = [clip(str(self._schemas[name].get("description") or ""), 300), _("As JSON.") * (kind == "json")]
        label = marked(reveal(humanize(name)), name in self._required)
        return forms.CharField(
            label=label,
            initial=text,
            required=False,
            strip=False,
            widget=widget,
            help_text=reveal(" ".join(hints).strip()),
        )

    def clean(self) -> dict[str, Any]:
        data, edited = super().clean() or {}, dict(self._current)
        for name, key in self._keys.items():
            text = one_line_end(data.get(key, ""))
            is_missing = name in self._required and name not in self._current
            if key in self.errors or (
                not is_missing and (self.add_prefix(key) not in self.data or text == self._text(name))
            ):
                continue
            try:
                edited[name] = self._read(name, text)
            except (ValidationError, Refused) as error:
                self.add_error(key, error if isinstance(error, ValidationError) else str(error))
        return {**data, "arguments": {name: value for name, value in edited.items() if value is not _ABSENT}}

    def _read(self, name: str, text: str) -> Any:
        kind = self._kind(name)
        is_required = name in self._required
        # Spaces count in text, and so does no text at all: a tool may replace a word with either.
        if kind == "string" and (text or (is_required and not self._schemas[name].get("minLength"))):
            return text
        if not text.strip():
            if not is_required:
                return _ABSENT
            raise ValidationError(_("The tool needs this."))
        if kind not in ("number", "integer"):
            return arguments.parse_value(text)
        number = read_number(text)
        if kind == "integer" and number % 1:
            raise ValidationError(_("Enter a whole number."))
        return number


class ArgumentsForm(SchemaForm):
    revision = forms.IntegerField(widget=forms.HiddenInput)
    reason = forms.CharField(
        label=gettext_lazy("Note"), required=False, help_text=gettext_lazy("For the other reviewers and the record.")
    )


class RunForm(SchemaForm):
    """For a new call. What has no field of its own goes in a box for JSON."""

    def __init__(self, schema: dict[str, Any], *args: Any) -> None:
        super().__init__(schema, schemas.defaults(schema), *args)
        for name, key in self._keys.items():
            field = self.fields[key]
            if self._kind(name) == "string" and "format" not in self._schemas[name]:
                field.widget = forms.Textarea(attrs={"rows": 1, "dir": "auto"})  # it may well need several lines
        if _takes_more(schema):
            self.fields["more"] = forms.CharField(
                label=_("Other arguments (optional)") if self._keys else _("Arguments (optional)"),
                required=False,
                widget=forms.Textarea(attrs={"rows": 4, "class": "mono", "placeholder": '{"name": "value"}'}),
                help_text=_("As one JSON object."),
            )

    def clean_more(self) -> dict[str, Any]:
        try:
            more = arguments.parse(self.cleaned_data["more"])
        except Refused as error:
            raise ValidationError(str(error)) from None
        if twice := [name for name in more if name in self._keys]:
            raise ValidationError(_("“%(twice)s” has a field of its own above.") % {"twice": twice[0]})
        return more

    def clean(self) -> dict[str, Any]:
        data = super().clean()
        return {**data, "arguments": data["arguments"] | data.get("more", {})}


def _takes_more(schema: dict[str, Any]) -> bool:
    is_open = any(map(schema.get, _MORE_NAMES))
    others = schema.get("additionalProperties", schema.get("unevaluatedProperties", "properties" not in schema))
    return is_open or others is not False or len(schemas.properties(schema)) > MOST_FIELDS


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
