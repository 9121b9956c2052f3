import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chatapp.lib.errors import Refused
from chatapp.servers.schemas import arguments
from tests.fakes.raw_mcp import StaticServer

TEXT = st.text(st.characters(codec="utf-8", min_codepoint=1), max_size=8)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=6,
)


@given(st.dictionaries(TEXT, VALUES, max_size=3))
def test_an_object_is_parsed_to_exactly_what_was_written(value):
    assert json.dumps(arguments.parse(json.dumps(value, ensure_ascii=False))) == json.dumps(value)


def test_no_arguments_are_an_empty_object():
    assert arguments.parse(" \n") == {}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"a": {"b": 1, "\\u0062": 2}}', "twice"),
        ('{"a": NaN}', "not finite"),
        ('{"a": [1e999]}', "not finite"),
        ('{"\\u0000": 1}', "null character"),
        ('{"a": "\\ud800"}', "half of a Unicode pair"),
        ("[]", "not a JSON object"),
        ("{} {}", "not valid JSON"),
        ('{"a":' * 33 + "1" + "}" * 33, "32 levels"),
        ("[" * 100_000, "not valid JSON"),
        (" " * 250_001, "longer than 250,000"),
    ],
    ids=lambda value: value[:20],
)
def test_what_two_parsers_could_read_differently_is_refused(text, cause):
    with pytest.raises(Refused, match=cause):
        arguments.parse(text)


def test_equal_amounts_compare_as_equal_and_true_is_not_one():
    assert json.dumps(arguments.canonical({"a": [640.0, 0.5, True]})) == '{"a": [640, 0.5, true]}'


def test_a_misfit_is_named_by_its_place():
    schema = {"properties": {"lines": {"items": {"$ref": "#/$defs/n"}}}, "$defs": {"n": {"type": "integer"}}}
    with pytest.raises(Refused, match=r"at “lines\.1”"):
        arguments.check({"lines": [1, "two"]}, schema)


@pytest.mark.parametrize(
    "schema",
    [
        {"$ref": "#"},
        {"type": "nonsense"},
        {"properties": {"a": {"$schema": "http://json-schema.org/draft-07/schema#", "pattern": "^(a+)+$"}}},
        {"patternProperties": {"^(a+)+$": False}},
    ],
)
def test_a_schema_that_is_broken_or_might_never_finish_is_left_to_the_server(schema):
    assert arguments.check({"a": "a" * 60 + "!", "a" * 60 + "!": 1}, schema) is None


def test_a_remote_reference_is_not_fetched():
    with StaticServer(body={"type": "string"}) as server:
        arguments.check({}, {"$ref": server.url})
        assert server.requests == []


DIGITS, LETTERS = {"pattern": "^[0-9]+$"}, {"pattern": "^[a-z]+$"}


@pytest.mark.parametrize(
    ("value", "schema"),
    [
        ("123", {"oneOf": [DIGITS, LETTERS]}),
        ("123", {"not": LETTERS}),
        ("123", {"if": LETTERS, "then": {"maxLength": 1}}),
        (["123", "abc"], {"contains": DIGITS, "maxContains": 1}),
        ([1, 1], {"not": {"uniqueItems": True}}),
        ({"$schema": "x"}, {"properties": {"$schema": {"type": "string"}}, "additionalProperties": False}),
    ],
)
def test_a_check_that_is_skipped_refuses_no_good_value_and_spares_no_other(value, schema):
    whole = {"properties": {"a": schema, "b": {"type": "integer"}}}
    assert arguments.check({"a": value}, whole) is None
    with pytest.raises(Refused, match="at “b”"):
        arguments.check({"a": value, "b": "two"}, whole)
