"""The form that is made from a tool's schema."""

import pytest

from chatapp.web.forms.arguments import ArgumentsForm, RunForm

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


def test_a_fresh_form_follows_the_schemas_order_and_starts_from_its_defaults():
    schema = {"properties": {"query": {"type": "string"}, "limit": {"type": "integer", "default": 5}}}
    assert [(field.label, field.value()) for field in RunForm(schema)] == [
        ("Query (optional)", ""),
        ("Limit (optional)", "5"),
    ]


@pytest.mark.parametrize(
    ("more", "outcome"),
    [(' {"b": [1]}\r\n', {"a": 1, "b": [1]}), ("", {"a": 1}), ('{"a": 2}', "of its own"), ("[]", "not a JSON object")],
)
def test_arguments_that_an_open_schema_does_not_name_are_given_as_json(more, outcome):
    form = RunForm({"properties": {"a": {"default": 1}}, "additionalProperties": True}, {"more": more})
    assert form.cleaned_data["arguments"] == outcome if form.is_valid() else outcome in form.errors.as_text()
