"""The requests that OpenAI refuses, and a few that it accepts but that we never mean to send."""

import re
from collections import Counter

from openai.types.responses import response_create_params as params

from tests.fakes.provider import schema, tool_schemas
from tests.fakes.provider.errors import Refusal

LABEL = "^[A-Za-z][A-Za-z0-9_-]*$"
FUNCTION_NAME = "^[a-zA-Z0-9_-]{1,64}$"


def check_body(body):
    streaming = isinstance(body, dict) and body.get("stream")
    schema.check(body, params.ResponseCreateParamsStreaming if streaming else params.ResponseCreateParamsNonStreaming)
    if not body.get("model"):
        raise _missing("model")
    if not body.get("input") and not body.get("previous_response_id"):
        raise _missing("input")
    if body.get("conversation") and body.get("previous_response_id"):
        raise Refusal("Mutually exclusive parameters: provide only one of 'previous_response_id' or 'conversation'.")
    tools = body.get("tools", [])
    for index, tool in enumerate(tools):
        if tool["type"] == "mcp":
            _check_server(tool, f"tools[{index}]")
        elif tool["type"] == "function":
            _check_pattern(tool["name"], FUNCTION_NAME, f"tools[{index}].name")
            tool_schemas.check(tool, f"tools[{index}].parameters")
    for kind, field in (("mcp", "server_label"), ("function", "name")):
        if repeated := _repeated(_values(tools, kind, field)):
            raise Refusal(f"Duplicate {field} found in tools: '{repeated}'.", param="tools")


def _check_server(tool, param):
    _check_pattern(tool["server_label"], LABEL, f"{param}.server_label")
    for field in ("server_url", "require_approval"):
        if not tool.get(field):
            raise _missing(f"{param}.{field}")
    if tool.get("authorization", "").lower().startswith("bearer "):
        raise Refusal(f"Invalid '{param}.authorization': expected a token without the 'Bearer ' prefix.", param=param)
    if "authorization" in tool and "authorization" in map(str.lower, tool.get("headers") or {}):
        raise Refusal("Cannot specify both 'authorization' and an 'Authorization' header.", param=param)


def check_items(body, earlier, new):
    """`earlier` comes from the previous response and `new` from this request."""
    items = earlier + new
    if repeated := (
        _repeated(item["id"] for item in items if item.get("id"))
        or _repeated(_values(new, "mcp_approval_response", "approval_request_id"))
        or _repeated(_values(items, "function_call_output", "call_id"))
    ):
        raise Refusal(
            f"Duplicate item found with id {repeated}. Remove duplicate items from your input and try again.",
            param="input",
        )
    _check_approvals(items)
    _check_function_calls(items)
    for request in approved_requests(earlier, new):
        if request["server_label"] not in _values(body.get("tools", []), "mcp", "server_label"):
            raise Refusal(f"MCP server '{request['server_label']}' was not found in 'tools'.", param="tools")
    for item in new:
        content = {"reasoning": "encrypted_content", "image_generation_call": "result"}.get(item.get("type"))
        if body.get("store") is False and content and not item.get(content):
            raise Refusal(
                f"Item with id '{item['id']}' not found. Items are not persisted when `store` is set to false. "
                "Try again with `store` set to true, or remove this item from your input.",
                status=404,
                param="input",
            )


def approved_requests(earlier, new):
    """The approval requests to run now: those that `new` approves without going on to show their call."""
    requests = {item["id"]: item for item in earlier + new if item.get("type") == "mcp_approval_request"}
    return [
        requests[item["approval_request_id"]]
        for index, item in enumerate(new)
        if item.get("type") == "mcp_approval_response"
        and item["approve"]
        and item["approval_request_id"] not in _values(new[index:], "mcp_call", "approval_request_id")
    ]


def _check_approvals(items):
    asked = _values(items, "mcp_approval_request", "id")
    answered = _values(items, "mcp_approval_response", "approval_request_id")
    if strays := ", ".join(each for each in answered if each not in asked):
        raise Refusal(
            f"The following MCP approval requests have approval responses but weren't passed as input: {strays}",
            param="input",
        )
    if waiting := ", ".join(each for each in asked if each not in answered):
        raise Refusal(f"The following MCP approval requests do not have an approval: {waiting}", param="input")
    if any(item.get("approve") and item.get("reason") is not None for item in items):
        raise Refusal("'reason' cannot be provided when 'approve' is true.", param="input")


def _check_function_calls(items):
    called = _values(items, "function_call", "call_id")
    answered = _values(items, "function_call_output", "call_id")
    for call_id in answered:
        if call_id not in called:
            raise Refusal(f"No tool call found for function call output with call_id {call_id}.", param="input")
    for call_id in called:
        if call_id not in answered:
            raise Refusal(f"No tool output found for function call {call_id}.", param="input")


def _check_pattern(value, pattern, param):
    if not re.fullmatch(pattern, value):
        raise Refusal(
            f"Invalid '{param}': string does not match pattern. Expected a string that matches the pattern "
            f"'{pattern}'.",
            param=param,
            code="invalid_value",
        )


def _missing(param):
    return Refusal(f"Missing required parameter: '{param}'.", param=param, code="missing_required_parameter")


def _values(items, kind, field):
    return [item.get(field) for item in items if item.get("type") == kind]


def _repeated(values):
    return next((value for value, count in Counter(values).items() if count > 1), None)
