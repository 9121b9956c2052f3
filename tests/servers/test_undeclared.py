"""Which names a schema declares."""

import json
import resource
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chatapp.servers.schemas import undeclared
from tests.fakes.raw_mcp import StaticServer


def named(*names, **more):
    return {"type": "object", "properties": {name: {} for name in names}, **more}


def kind(word, *names, **more):
    return {"properties": {"kind": {"const": word}, **{name: {} for name in names}}, **more}


def find(schema, value, **top):
    """What becomes of the value as the argument “v”: "refused", or the marks inside it."""
    found = undeclared.find({"v": value}, {"type": "object", "properties": {"v": schema}, **top})
    return "refused" if found.refusal else found.marks.get("v", {})


A, B, X = {"a": 1}, {"b": 1}, {"x": True}
DEFS = {
    "$defs": {"A": named("a"), "a/b c": named("a"), "Alias": {"$ref": "#/$defs/A"}, "N": named("a", **{"$anchor": "n"})}
}
TREE = {"properties": {"a": {}, "kids": {"items": {"$ref": "#/properties/v"}}}}
BUNDLED = {"$id": "https://example.com/v", "$defs": {"Own": named("a")}, "$ref": "#/$defs/Own"}
CONDITIONAL = {"if": kind("one"), "then": named("a"), "else": named("b")}
BY_PATTERN = [{"properties": {"kind": {"pattern": f"^{name}"}, name: {}}} for name in "ab"]
CLOSED = {"additionalProperties": False}
TAGGED = {"discriminator": {"propertyName": "kind"}}
MAIL = {"properties": {"to": {"pattern": "^(?!\\.).+@"}, "kind": {"const": "one"}, "a": {}}}
NULLABLE = {"properties": {"a": {"type": "string", "nullable": True}}}


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        (named("a"), A, A | B),
        (named("a"), A, {"A": 1}),
        (named("a"), {}, {"b": None}),
        (named("a", required=["c"]), {"c": 1}, {"c": 1, "b": 1}),
        (named(**CLOSED), {}, B),
        (named("a", additionalProperties=True), A, {"a": 1, "A": 2}),
        (named("k", additionalProperties=True), {"k": 1}, {"\u212a": 2}),
        *[({"$ref": to}, A, B) for to in ("#/$defs/A", "#/$defs/Alias", "#/$defs/a~1b%20c", "#n")],
        ({"$ref": "#/$defs/A", **named("c")}, {"a": 1, "c": 1}, B),
        ({"$ref": "#"}, {"v": {"v": {}}}, {"v": {"v": B}}),
        (BUNDLED, A, B),
        (TREE, {"kids": [{"kids": [A]}]}, {"kids": [{"kids": [A, B]}]}),
        ({"allOf": [named("a"), named("c")]}, {"a": 1, "c": 1}, A | B),
        ({"allOf": [{"properties": {"n": named(name)}} for name in "ac"]}, {"n": {"a": 1, "c": 1}}, {"n": B}),
        ({"allOf": [named("a"), {"type": "object"}]}, A, B),
        ({"anyOf": [{"$ref": "#/$defs/A"}, {"type": "null"}]}, A, B),
        ({"anyOf": [{"not": {}}, named("a")]}, A, B),
        ({"anyOf": [named("a"), named("a", "c")]}, {"a": 1, "c": 1}, A | B),
        (named("a", "c", anyOf=[{"required": ["a"]}, {"required": ["c"]}]), {"a": 1, "c": 1}, A | B),
        ({"anyOf": [kind("one", "a"), kind("two", "b")]}, {"kind": "two", "b": 1}, {"kind": "one", "b": 1}),
        ({"oneOf": [kind("one", "a", **CLOSED), kind("two", "b")]}, {"kind": "one"}, {"kind": "one", "b": 1}),
        ({"oneOf": [kind("one", "a"), kind("two", "b")], **TAGGED}, {"kind": "one"}, {"kind": "one", "b": 1}),
        ({"anyOf": [named("a", **CLOSED), named("b", **CLOSED)]}, B, A | B),
        ({"oneOf": BY_PATTERN}, {"kind": "be", "b": 1}, {"kind": "an", "b": 1}),
        ({"oneOf": [MAIL, kind("two", "to")]}, {"to": "a@b", "kind": "one", **A}, {"to": "a@b", "kind": "two", **A}),
        ({"anyOf": [NULLABLE, named("b")]}, {"a": None}, A),
        (CONDITIONAL, {"kind": "one", "a": 1}, {"kind": "one", "b": 1}),
        (CONDITIONAL, {"kind": "two", "b": 1}, {"kind": "two", "a": 1}),
        (named("a", dependentSchemas={"a": named("b")}), A | B, B),
        (named("a", dependencies={"a": ["c"]}), {"a": 1, "c": 1}, B),
        ({"items": named("a")}, [A, A], [A, B]),
        ({"items": {"items": named("a")}}, [[A]], [[], [B]]),
        ({"prefixItems": [named("b")], "items": named("a")}, [B, A], [B, B]),
        ({"items": [named("b")], "additionalItems": named("a")}, [B, A], [A]),
        (named("a", patternProperties={"^x-": named("a")}), {"x-1": A}, {"x-1": B}),
        (named("a", patternProperties={"^x-": {}}), {"x-1": B}, B),
        ({"additionalProperties": named("a")}, {"any": A}, {"any": B}),
    ],
)
def test_a_declared_name_passes_unmarked_and_another_is_refused(schema, good, bad):
    assert (find(schema, good, **DEFS), find(schema, bad, **DEFS)) == ({}, "refused")


@pytest.mark.parametrize(
    "schema",
    [
        {},
        True,
        {"type": "object"},
        named(),
        {"type": "object", "required": ["id"]},
        {"additionalProperties": True, "propertyNames": {"type": "string"}},
        {"patternProperties": {"^(.*)$": {}}, **CLOSED},
        {"anyOf": [{"type": "object"}, {"type": "null"}]},
        {"anyOf": [named("a", required=["a"]), {"type": "object"}]},
        {"anyOf": [{"type": "object"}, {"additionalProperties": {}}]},
    ],
)
def test_the_keys_of_a_free_form_map_are_data(schema):
    assert find(schema, {"id": 1, "ID": {"deep": [B]}}) == {}


@pytest.mark.parametrize(
    ("schema", "marks"),
    [
        (named("a", additionalProperties=True), X),
        (named("a", additionalProperties={}), X),
        (named("a", unevaluatedProperties={"type": "integer"}), X),
        (named("a", propertyNames={"maxLength": 9}), X),
        (named("a", discriminator={"propertyName": "a", "mapping": {"1": "#/$defs/Subtype"}}), X),
        (named("a", patternProperties={".+": {}}), X),
        (named("a", patternProperties={"^(?!_)": {}}), X),
        (named("a", **{"$ref": "#/$defs/Missing"}), X),
        ({"allOf": [named("a"), {"additionalProperties": True}]}, X),
        ({"anyOf": [named("a"), {"type": "object"}]}, X),
        ({"anyOf": [named("a"), named("x")]}, {"a": True, **X}),
    ],
)
def test_a_name_that_the_tool_may_or_may_not_read_is_marked(schema, marks):
    assert find(schema, {"a": 1, "x": 2}) == marks


def test_the_top_level_is_never_a_free_form_map():
    assert undeclared.find({}, named()).refusal == ""
    assert undeclared.find(A, named()).refusal.endswith("it has no “a”. It takes no arguments.")
    assert undeclared.find(A, named(additionalProperties=True)) == undeclared.Undeclared("", {"a": True})


def test_a_refusal_names_the_place_and_what_it_takes():
    schema = {"properties": {"edits": {"items": named("old", "new", patternProperties={"^x-": {}})}}}
    assert undeclared.find({"edits": [{"old": 1}, {"dry": 1, "run": 1}]}, schema).refusal == (
        "The arguments do not fit the tool: “edits.1” has no “dry”, “run”. "
        "It takes “old”, “new” and names that match “^x-”."
    )


def test_a_remote_reference_is_not_fetched():
    with StaticServer(body=named("a")) as server:
        assert (find({"anyOf": [{"$ref": server.url}, {"const": 1}]}, A), server.requests) == ({"a": True}, [])


NAMES = st.sampled_from("abc")
SHAPES = st.recursive(
    st.just(1), lambda inner: st.dictionaries(NAMES, inner, min_size=1) | st.lists(inner, max_size=2), max_leaves=8
)


@given(st.dictionaries(NAMES, SHAPES, min_size=1), st.booleans(), st.data())
def test_an_invented_name_is_found_at_any_depth_however_the_schema_is_spelt(value, is_open, data):
    definitions, objects = {}, []

    def describe(entry):
        if isinstance(entry, list):
            return {"type": "array", "prefixItems": [describe(each) for each in entry]}
        if not isinstance(entry, dict):
            return {"type": "integer"}
        objects.append(entry)
        schema = {"properties": {name: describe(each) for name, each in entry.items()}}
        schema |= {"additionalProperties": True} if is_open else {}
        definitions[key := str(len(definitions))] = schema
        other = named("z", required=["kind"])
        spellings = [{"$ref": f"#/$defs/{key}"}, {"allOf": [schema]}, {"anyOf": [other, schema]}, {"oneOf": [schema]}]
        return data.draw(st.sampled_from([schema, *spellings, {"if": other, "then": other, "else": schema}]))

    schema, honest = describe(value) | {"$defs": definitions}, json.loads(json.dumps(value))
    assert undeclared.find(value, schema) == undeclared.Undeclared("", {})
    objects[data.draw(st.integers(0, len(objects) - 1))]["invented"] = {"x": 1}
    found = undeclared.find(value, schema)
    assert (bool(found.refusal), undeclared.without(value, found.marks)) == (not is_open, honest)


KEYWORDS = st.sampled_from(
    [
        "properties",
        "patternProperties",
        "additionalProperties",
        "required",
        "items",
        "prefixItems",
        "allOf",
        "anyOf",
        "oneOf",
        "if",
        "then",
        "not",
        "type",
        "$ref",
        "$id",
        "$schema",
        "dependencies",
        "pattern",
        "a",
    ]
)
JUNK = st.recursive(
    st.sampled_from([None, True, False, 1, "#", "a", "(", "object"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYWORDS, inner, max_size=4),
)


@given(JUNK, SHAPES)
def test_a_broken_schema_for_one_argument_lets_no_other_name_through(schema, value):
    assert "has no “" in undeclared.find({"v": value, "x": 1}, {"properties": {"v": schema}}).refusal


COSTLY = """
from chatapp.servers.schemas.undeclared import find
fan = {str(n): {"anyOf": [{"$ref": f"#/$defs/{n + 1}"}, {"$ref": f"#/$defs/{n + 1}"}]} for n in range(60)}
twice = {str(n): {"allOf": [{"$ref": f"#/$defs/{n + 1}"}, {"$ref": f"#/$defs/{n + 1}"}]} for n in range(60)}
for schema, value in [
    ({"properties": {"v": {"$ref": "#/$defs/0"}}, "$defs": fan}, {"a": 1}),
    ({"properties": {"v": {"$ref": "#/$defs/0"}}, "$defs": twice}, {"a": 1}),
    ({"properties": {"v": {"patternProperties": {"^(a+)+$": {}, "((a{999}){999}){999}": {}}}}}, {"a" * 99 + "!": 1}),
    ({"properties": {"v": {"items": {"anyOf": [{"const": n} for n in range(5000)]}}}}, [{"a": 1}] * 20000),
]:
    assert "it has no “x”" in find({"v": value, "x": 1}, schema).refusal
"""


def test_no_schema_takes_long_or_hides_a_name_beside_it():
    def cap():
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
        resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9, 2 * 10**9))

    child = subprocess.run([sys.executable, "-c", COSTLY], preexec_fn=cap, capture_output=True, text=True)
    assert child.returncode == 0, child.stderr
