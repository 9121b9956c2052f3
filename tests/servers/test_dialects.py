"""Schemas as zod, pydantic, OpenAPI converters and Go and Java servers write them."""

import json
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from chatapp.engine.request.tool_schemas import portable
from chatapp.lib.errors import Refused
from chatapp.servers.schemas import undeclared
from chatapp.servers.schemas.arguments import check_call
from tests.fakes.provider import Tool, Use, tool_schemas
from tests.fakes.raw_mcp import RawServer
from tests.people import states
from tests.servers.test_awkward_servers import allow

TEXT, NUMBER = {"type": "string"}, {"type": "number"}
DIALECTS = [{}, *({"$schema": f"http://json-schema.org/draft-0{draft}/schema#"} for draft in (4, 7))]
EMAIL = r"^(?!\.)(?!.*\.\.)[A-Za-z0-9_.+-]+@[A-Za-z0-9.-]+$"
OVER_ZERO = {**NUMBER, "minimum": 0, "exclusiveMinimum": True}

# A schema, a value that its server takes, and one that is still refused before anyone is asked.
CASES = {
    "cents": ({**NUMBER, "multipleOf": 0.01}, 19.99, 19.995),
    "few_cents": ({**NUMBER, "multipleOf": 0.01}, 4.02, 0.001),
    "cents_as_float32": ({**NUMBER, "multipleOf": 0.009999999776482582}, 19.99, 19.995),
    "dozens": ({"type": "integer", "multipleOf": 12}, 12 * 10**30, 12 * 10**30 + 1),
    "nullable": ({**TEXT, "nullable": True}, None, 1),
    "nullable_choice": ({**TEXT, "enum": ["a"], "nullable": True}, None, "b"),
    "nullable_branch": ({"allOf": [TEXT], "nullable": True}, None, 1),
    "swagger_nullable": ({**TEXT, "x-nullable": True}, None, 1),
    "null_beside_choices": ({"type": ["string", "null"], "enum": ["a"]}, None, "b"),
    "null_by_default": ({**TEXT, "default": None}, None, 1),
    "over": (OVER_ZERO, 1, 0),
    "at_least": ({**NUMBER, "minimum": 0, "exclusiveMinimum": False}, 0, -1),
    "under": ({**NUMBER, "maximum": 10, "exclusiveMaximum": True}, 5, 10),
    "two_bounds": ({**NUMBER, "minimum": 5, "exclusiveMinimum": 1}, 5, 4),
    "whole_float": ({"type": "integer"}, 2.0, 2.5),
    "overlapping": ({"oneOf": [{"type": "integer"}, NUMBER]}, 1, "a"),
    "no_choices": ({**TEXT, "enum": []}, "a", 1),
    "choices_as_text": ({"type": "integer", "enum": ["1", "2"]}, 1, []),
    "choices_of_a_list": ({"type": "array", "items": TEXT, "enum": ["a"]}, ["a"], [1]),
    "utf16_length": ({**TEXT, "minLength": 2}, "👍", "a"),
    "old_tuple": ({"type": "array", "items": [NUMBER, TEXT], "additionalItems": False}, [1, "a"], ["a", 1]),
    "new_tuple": ({"type": "array", "prefixItems": [NUMBER, TEXT], "items": False}, [1, "a"], [1, "a", 2]),
    "letters": ({**TEXT, "pattern": r"^\p{L}+$"}, "Plzeň", 1),
    "email": ({**TEXT, "format": "email", "pattern": EMAIL}, "desk@example.com", 1),
    "required_flag": ({"properties": {"a": {"type": "object", "required": True}, "b": TEXT}}, {"a": {}}, {"b": 1}),
    "required_text": ({"properties": {"id": TEXT}, "required": "id"}, {"id": "a"}, {"id": 1}),
    "read_only": ({"properties": {"id": {"readOnly": True}, "b": TEXT}, "required": ["id", "b"]}, {"b": ""}, {}),
    "defaulted": ({"properties": {"n": {"default": 5}, "b": TEXT}, "required": ["n", "b"]}, {"b": ""}, {}),
    "branch_by_bound": (
        {"anyOf": [{"properties": {"n": OVER_ZERO, "why": TEXT}}, {"properties": {"n": NUMBER}}]},
        {"n": 1, "why": "a"},
        {"n": 1, "dryRun": True},
    ),
}


def tool_of(schema):
    return {"type": "object", "properties": {"value": schema}}


@pytest.mark.parametrize("case", CASES)
def test_what_the_dialect_allows_passes_and_a_misfit_is_still_refused(case):
    schema, good, bad = CASES[case]
    for dialect in DIALECTS:
        check_call({"value": good}, tool_of(schema) | dialect)
        with pytest.raises(Refused):
            check_call({"value": bad}, tool_of(schema) | dialect)


# A schema, and a value that fits it only by a leniency.
NEAR_FITS = {
    "defaulted": ({"properties": {"force": {"default": False}}, "required": ["force"]}, {}),
    "read_only": ({"properties": {"id": {"readOnly": True}}, "required": ["id"]}, {}),
    "null_by_default": ({"const": "a", "default": None}, None),
    "nullable_choice": ({**TEXT, "enum": ["a"], "nullable": True}, None),
    "utf16_length": ({"minLength": 2}, "👍"),
    "no_choices": ({"enum": []}, "a"),
    "nearly_cents": ({"multipleOf": 0.01}, 100000.005),
}


@pytest.mark.parametrize(("schema", "value"), [*NEAR_FITS.values(), ({"oneOf": [NUMBER, {"minimum": 0}]}, 1)])
def test_a_leniency_refuses_no_valid_call(schema, value):
    condition = {"if": tool_of(schema), "then": {"required": ["reason"]}, "else": {"properties": {"note": {}}}}
    check_call({"value": value}, tool_of({"not": schema}))
    check_call({"value": value, "note": ""}, condition | {"unevaluatedProperties": {"const": value}})
    check_call({"value": [value]}, tool_of({"contains": schema, "minContains": 0, "maxContains": 0}))


@pytest.mark.parametrize(("schema", "value"), NEAR_FITS.values())
def test_a_leniency_declares_no_name(schema, value):
    call, near = {"value": value, "dry_run": True}, {"properties": {"value": schema, "dry_run": {}}}
    with pytest.raises(Refused, match="dry_run"):
        check_call(call, {"if": tool_of(schema), "then": near})
    for keyword in ("anyOf", "oneOf"):
        for other in (tool_of({}), tool_of(schema)):
            assert undeclared.find(call, {keyword: [near, other]}) == undeclared.Undeclared("", {"dry_run": True})
        # A server that takes this call at all has read it by the first branch.
        assert undeclared.find(call, {keyword: [near, tool_of(False)]}) == undeclared.Undeclared("", {})


@given(st.integers(-(10**9), 10**9), st.sampled_from(["0.01", "0.05", "0.1", "0.001", "0.25", "1e-8"]))
def test_every_multiple_of_a_decimal_step_passes(count, step):
    check_call({"value": float(count * Decimal(step))}, tool_of({"multipleOf": float(step)}))


def test_every_odd_tool_is_offered_and_gets_its_valid_call(direct, settings):
    settings.MAX_CALLS_PER_TURN = len(CASES)
    tools = [{"name": name, "inputSchema": tool_of(schema)} for name, (schema, _, _) in CASES.items()]
    calls = {name: {"value": good} for name, (_, good, _) in CASES.items()}
    tools.append({"name": "schema_as_text", "inputSchema": json.dumps(tool_of(TEXT))})
    with RawServer({None: {"tools": tools}}) as server:
        allow(direct, "odd", server)
        sent = {name: calls[name] for name in ("cents", "nullable", "over", "old_tuple", "letters", "email")}
        sent["schema_as_text"] = {"value": "a"}
        direct.provider.script(Use(*(Tool("odd", name, arguments) for name, arguments in sent.items())))
        assert states(direct.support.ask(servers=["odd"])) == ["succeeded"] * len(sent)
    assert (dict(server.calls), len(direct.provider.requests[0]["tools"])) == (sent, len(tools))


@pytest.mark.parametrize(
    ("schema", "copy"),
    [
        ({**TEXT, "pattern": "^[a-z]+$"}, {**TEXT, "pattern": "^[a-z]+$"}),
        ({"pattern": r"\p{L}", "description": "A name."}, {"description": r"A name. (pattern: \p{L})"}),
        ({"pattern": "[a-z]"}, {"description": "(pattern: [a-z])"}),
        ({"maxLength": 65536}, {"description": "(maxLength: 65536)"}),
        ({"patternProperties": {r"^\p{L}": TEXT}, "additionalProperties": False}, {"additionalProperties": TEXT}),
        ({"type": "array", "items": [TEXT, True]}, {"type": "array", "prefixItems": [TEXT, {}], "items": {}}),
        (OVER_ZERO, {**NUMBER, "exclusiveMinimum": 0}),
        ({**TEXT, "enum": ["a"], "nullable": True}, {"type": ["string", "null"], "enum": ["a", None]}),
        ({"type": "INT", "required": True, "description": None, "minimum": "1"}, {"type": "integer"}),
        ({"properties": {"any": True, "pattern": TEXT}}, {"properties": {"any": {}, "pattern": TEXT}}),
        ({"$ref": "#/components/schemas/Gone", "description": "An order."}, {"description": "An order."}),
    ],
)
def test_the_providers_copy_keeps_what_it_can_of_an_argument(schema, copy):
    assert portable(tool_of(schema)) == tool_of(copy)


def test_references_of_any_kind_lead_into_defs_in_the_copy():
    node = {"properties": {"next": {"$ref": "#/definitions/Node"}, "x": {"$ref": "#/definitions/Point/items/0"}}}
    definitions = {"Node": node, "Point": {"items": [NUMBER]}, "Unused": TEXT}
    copy = portable({"type": "object", "$ref": "#/definitions/Node", "definitions": definitions} | DIALECTS[-1])
    properties = {"next": {"$ref": "#/$defs/Node"}, "x": {"$ref": "#/$defs/0"}}
    assert copy == {
        "type": "object",
        "properties": properties,
        "$defs": {"Node": {"properties": properties}, "0": NUMBER},
    }


KEYWORDS = st.sampled_from(sorted({*Draft202012Validator.VALIDATORS, "nullable", "default", "description", "$defs"}))
LEAVES = st.sampled_from(
    [None, True, False, 0, -1, 2.5, "", "array", "#", "#/properties/value", EMAIL, r"\p{L}", "^($"]
)
ANYTHING = st.recursive(
    LEAVES, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYWORDS, inner, max_size=4)
)


@given(ANYTHING, st.dictionaries(KEYWORDS, ANYTHING, max_size=2))
def test_the_copy_of_any_schema_is_one_that_openai_takes(schema, top):
    copy = portable(top | tool_of(schema))
    Draft202012Validator.check_schema(copy)
    tool_schemas.check({"name": "odd", "parameters": copy}, "tools[0]")
