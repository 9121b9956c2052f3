"""Working out the read that previews a call."""

import json
from dataclasses import dataclass, replace
from typing import Any

from chatapp.calls.gate.facts import facts_of, find_undeclared
from chatapp.calls.models import Call
from chatapp.calls.previews import steering
from chatapp.lib.digest import digest
from chatapp.lib.errors import Refused
from chatapp.policy import conditions
from chatapp.policy.errors import Unclear
from chatapp.servers.models import DeclaredPreview, Tool
from chatapp.servers.schemas import undeclared
from chatapp.servers.schemas.arguments import accept, canonical, check_call


@dataclass(frozen=True)
class Request:
    declared: DeclaredPreview
    arguments: dict[str, Any]
    after: str | None  # what `diff` gave


def request_for(call: Call, declared: DeclaredPreview) -> Request:
    """It may parse SQL, so call it outside a transaction. Raises Refused."""
    tool = reading_tool(call, declared)
    arguments = _arguments_for(call, declared, call.arguments)
    check_call(arguments, tool.input_schema)
    steering.check(call, declared, tool, arguments)
    if call.is_edited and canonical(arguments) != _as_its_requester_left_it(call, declared):
        raise Refused("A reviewer's edit changed what it would read, and reviewers cannot read as the requester.")
    after = _value_of(declared.diff, "The new text", call, call.arguments) if declared.diff else None
    if declared.diff and not isinstance(after, str):
        raise Refused("The new text to compare with is not text.")
    return Request(declared, arguments, after)


def name_read(tool: str, arguments: dict[str, Any]) -> str:
    """For `Preview.read`."""
    return digest(tool, canonical(arguments))


def would_read(call: Call) -> str:
    """The same for the read that would preview the call as it stands, or "" if there is none."""
    if not (declared := call.declared_preview):
        return ""
    try:
        return name_read(declared.tool, _arguments_for(call, declared, call.arguments))
    except Refused:
        return ""


def reading_tool(call: Call, declared: DeclaredPreview) -> Tool:
    """Raises Refused."""
    assert call.server and call.requester
    tool = next((each for each in call.server.tools_for(call.requester) if each.name == declared.tool), None)
    if not tool:
        raise Refused(f"The server does not offer the requester the tool “{declared.tool}”.")
    return tool


def _arguments_for(call: Call, declared: DeclaredPreview, given: dict[str, Any]) -> dict[str, Any]:
    """One whose value is null is left out, so that a call's optional argument can be passed on."""
    values = {
        name: _value_of(source, f"Its argument “{name}”", call, given) for name, source in declared.arguments.items()
    }
    return accept({name: value for name, value in values.items() if value is not None})


def _value_of(source: str, what: str, call: Call, given: dict[str, Any]) -> Any:
    known = undeclared.without(given, find_undeclared(given, call.find_tool()))
    try:
        return conditions.value_of(source, replace(facts_of(call), arguments=known))
    except Unclear as why:
        raise Refused(f"{what} has no answer: {why}.") from None


def _as_its_requester_left_it(call: Call, declared: DeclaredPreview) -> Any:
    """The read's arguments for the last revision that its requester stands behind. None if it had none."""
    edit = call.decisions.filter(is_edit=True, as_requester=True).last()
    try:
        return canonical(_arguments_for(call, declared, json.loads(edit.arguments_json) if edit else call.proposed))
    except Refused:
        return None
