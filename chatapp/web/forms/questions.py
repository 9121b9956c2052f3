"""What a server asks in the middle of a call: its forms, which hold only flat values, and the answers given."""

import json
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from urllib.parse import urlsplit

from django import forms
from django.http import QueryDict
from django.utils import timezone
from django.utils.translation import gettext, gettext_lazy

from chatapp.calls.models import Question
from chatapp.lib import schemas
from chatapp.lib.data import as_object, as_objects
from chatapp.lib.schemas import Schema
from chatapp.lib.text import clip, humanize, reveal
from chatapp.web.forms.fields import marked, read_number_for

_INPUT_TYPES = {"email": "email", "uri": "url", "date": "date"}
_REPLIES = {
    "accept": gettext_lazy("Confirmed"),
    "decline": gettext_lazy("Declined"),
    "cancel": gettext_lazy("Not answered"),
}


class QuestionForm(forms.Form):
    def __init__(self, schema: Schema, data: QueryDict | None, prefix: str) -> None:
        super().__init__(data, prefix=prefix)
        self._schemas = schemas.properties(schema)
        self._defaults = schemas.defaults(schema)
        for number, (name, entry) in enumerate(self._schemas.items()):
            field = self.fields[str(number)] = _field(entry)
            # A default is sent in place of a missing value, so a field that has one cannot be left out.
            may_be_empty = schemas.kind(entry) in ("string", "array") and not isinstance(field, forms.TypedChoiceField)
            field.required = name in schemas.required(schema) or (name in self._defaults and not may_be_empty)
            field.label = marked(reveal(str(entry.get("title") or humanize(name))[:200]), field.required)
            description = reveal(clip(str(entry.get("description") or ""), 300))
            field.help_text = f"{description} {field.help_text}".strip()

    @property
    def content(self) -> dict[str, Any]:
        """None stands for a value that was cleared, and that its default must not replace."""
        content = {}
        for (name, entry), value in zip(self._schemas.items(), self.cleaned_data.values(), strict=True):
            if value not in (None, "", []):
                content[name] = value
            elif name in self._defaults:
                # Empty text is no date or address.
                content[name] = None if any(map(entry.get, ("format", "minLength", "minItems"))) else value
        return content


def forms_for(question: Question, data: QueryDict | None = None) -> dict[str, QuestionForm]:
    return {
        key: QuestionForm(request["schema"], data, f"q{question.pk}-{number}")
        for number, (key, request) in enumerate(question.asked.items())
        if "schema" in request
    }


class _Number(forms.CharField):
    def __init__(self, schema: Schema) -> None:
        widget = forms.TextInput({"inputmode": "decimal", "autocomplete": "off"})
        super().__init__(initial=schema.get("default"), widget=widget)
        self._schema = schema

    def clean(self, value: Any) -> int | float | None:
        text = super().clean(value)
        if not text:
            return None
        if text == str(self.initial):
            return self.initial  # type: ignore[no-any-return]
        return read_number_for(self._schema, text)


class _Moment(forms.DateTimeField):
    """It is shown in the person's time zone, and sent with that zone's offset."""

    def __init__(self, default: Any) -> None:
        self._default, self._default_moment = default, _as_local(default)
        attributes = {"type": "datetime-local"}
        if self._default_moment and self._default_moment.second:
            attributes["step"] = "1"
        super().__init__(
            initial=self._default_moment,
            input_formats=[],
            widget=forms.DateTimeInput(attributes, format="%Y-%m-%dT%H:%M:%S"),
            help_text=gettext("In %(zone)s time.") % {"zone": timezone.get_current_timezone_name()},
        )

    def clean(self, value: Any) -> Any:
        moment = super().clean(value)
        if not moment:
            return None
        if moment == self._default_moment:
            return self._default
        return moment.isoformat()


def _as_local(text: Any) -> datetime | None:
    try:
        return timezone.localtime(datetime.fromisoformat(text)).replace(microsecond=0)
    except (TypeError, ValueError, OverflowError):
        return None


def _field(entry: Schema) -> forms.Field:
    kind, default = schemas.kind(entry), entry.get("default")
    if options := _options(as_object(entry.get("items")) if kind == "array" else entry):
        values = [value for value, _ in options]
        choices = [(str(number), reveal(str(title)[:200])) for number, (_, title) in enumerate(options)]
        preset = default if isinstance(default, list) else [default]
        chosen = [str(number) for number, value in enumerate(values) if value in preset]
        shared: dict[str, Any] = {"coerce": lambda number: values[int(number)]}
        if kind == "array":
            return forms.TypedMultipleChoiceField(
                choices=choices, initial=chosen, widget=forms.CheckboxSelectMultiple, **shared
            )
        return forms.TypedChoiceField(
            choices=[("", gettext("Choose")), *choices], initial=next(iter(chosen), ""), empty_value=None, **shared
        )
    if kind in ("number", "integer"):
        return _Number(entry)
    if entry.get("format") == "date-time":
        return _Moment(default)
    input_type = _INPUT_TYPES.get(str(entry.get("format")), "text")
    return forms.CharField(initial=default, widget=forms.TextInput({"type": input_type, "autocomplete": "off"}))


def _options(entry: Schema) -> list[tuple[Any, Any]]:
    """Each value that can be chosen, with its title."""
    if schemas.kind(entry) == "boolean":
        return [(True, gettext("Yes")), (False, gettext("No"))]
    values, titles = entry.get("enum"), entry.get("enumNames")
    if isinstance(values, list):
        is_titled = isinstance(titles, list) and len(titles) == len(values)
        return list(zip(values, titles if is_titled and titles else values, strict=True))
    options = as_objects(entry.get("oneOf") or entry.get("anyOf"))
    return [(option["const"], option.get("title") or option["const"]) for option in options if "const" in option]


@dataclass(frozen=True)
class Asked:
    message: str
    form: QuestionForm | None
    url: str

    @classmethod
    def all_of(cls, question: Question) -> list["Asked"]:
        by_key = forms_for(question)
        return [cls(each["message"], by_key.get(key), each.get("url", "")) for key, each in question.asked.items()]

    @property
    def host(self) -> str:
        """In ASCII, where a look-alike letter cannot pass for another."""
        return (urlsplit(self.url).hostname or "").encode("ascii", "backslashreplace").decode()


def exchanges(questions: list[Question]) -> list[tuple[str, str]]:
    """Each message that has had its answer, and that answer. A page's address stays with the person who was asked."""
    return [
        (request["message"], _reply(question.answers[key]))
        for question in questions
        for key, request in question.asked.items()
        if question.answers
    ]


def _reply(answer: dict[str, Any]) -> str:
    given = answer.get("content", {})
    lines = [f"{humanize(name)}: {json.dumps(value, ensure_ascii=False)}" for name, value in given.items()]
    return str("\n".join(lines) or _REPLIES[answer["action"]])
