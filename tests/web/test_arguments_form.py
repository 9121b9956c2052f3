"""The form that is made from a tool's schema."""

import pytest

from chatapp.web.forms.arguments import ArgumentsForm

SCHEMA = {
    "properties": {
        "amount": {"type": "number"},
        "note": {"anyOf": [{"type": "string"}, {"type": "null"}]},
        "speed": {"$ref": "#/$defs/Speed"},
        "notify": {"type": "boolean"},
        "lines": {"type": "array"},
        "revision": {"type": "integer"},
    },
    "required": ["amount"],
    "$defs": {"Speed": {"enum": ["slow", "fast"]}},
}
CURRENT = {"amount": 640.0, "note": " two\nlines ", "lines": [{"a": 1}], "extra": "007", "speed": None}


def submitted(**typed):
    """As a browser sends it: every field, with its own line ends."""
    blank = ArgumentsForm(SCHEMA, CURRENT)
    fields = {field.label.split()[0].lower(): field for field in blank if field.name.startswith("arg-")}
    data = {field.name: typed.get(name, field.value()).replace("\n", "\r\n") for name, field in fields.items()}
    return ArgumentsForm(SCHEMA, CURRENT, {**data, "revision": "1"})


def test_what_is_left_alone_keeps_its_exact_value():
    form = submitted()
    assert form.is_valid()
    assert repr(form.cleaned_data["arguments"]) == repr(CURRENT)


def test_each_field_reads_as_its_type_and_an_emptied_one_is_left_out():
    form = submitted(amount="1 200,50", note="", speed='"fast"', notify="false", lines="[]", extra="008", revision="3")
    assert form.is_valid()
    edited = {"amount": 1200.5, "lines": [], "extra": "008", "speed": "fast", "notify": False, "revision": 3}
    assert (form.cleaned_data["arguments"], form.cleaned_data["revision"]) == (edited, 1)


@pytest.mark.parametrize(
    ("typed", "cause"),
    [({"amount": " "}, "needs this"), ({"amount": "lots"}, "Enter a number"), ({"lines": "[1,"}, "not valid JSON")],
)
def test_a_mistake_is_named(typed, cause):
    assert cause in submitted(**typed).errors.as_text()
