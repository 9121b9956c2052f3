"""The parts of a request that a turn can go without, if its provider refuses them.

`max_output_tokens` is not among them, nor a `store: false` that somebody chose: they guard spending and privacy.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import partial

from chatapp.calls.models import Call
from chatapp.engine.toolset import Toolset
from chatapp.lib.data import Data, as_object
from chatapp.lib.digest import fingerprint
from chatapp.providers import chaining
from chatapp.providers.kinds import HOSTED_TOOLS

LONGEST_NAME = 64


class Sharing(Enum):
    """Whether other turns go without a part that one turn found to be refused."""

    AT_ONCE = auto()  # and for all models, since nobody loses anything by it
    ONCE_PROVED = auto()
    NEVER = auto()  # a mistake would cost too much


@dataclass(frozen=True)
class Part:
    name: str  # as a complaint would call it
    subject: str  # what is remembered: a refusal of one value says nothing about another
    remove: Callable[[Data], Data]
    notice: str = ""  # for the chat's owner, unless it makes no difference to them
    sharing: Sharing = Sharing.ONCE_PROVED
    version: str = ""  # a refusal holds only for the same definition of a tool, or beside the same other settings
    function: Data | None = None  # for one of the servers' tools: its definition as a function


def parameters_of(body: Data, toolset: Toolset) -> list[Part]:
    provider, reasoning, tools = toolset.model.provider, body.get("reasoning", {}), body.get("tools", [])
    # OpenAI refuses a temperature, and some hosted tools, only at certain efforts.
    effort = f" at effort {reasoning['effort']}" if reasoning else ""
    parts = []

    def add(name: str, value: object, remove: Callable[[Data], Data], label: str = "") -> None:
        notice = label and f"{label} was left out. {provider.title} refuses it for this model."
        parts.append(Part(name, f"{name} {value}".strip() + effort, remove, notice))

    for name, label in (("top_p", "Top P"), ("temperature", "Temperature"), ("include", "")):
        if name in body:
            add(name, body[name], partial(_without, name), label)
    if "summary" in reasoning:
        add("reasoning.summary", "", _without_summary, "The summary of the reasoning")
    if reasoning:
        add("reasoning.effort", "", partial(_without, "reasoning"), "Reasoning effort")
    if "store" in body and toolset.options.store is not False and provider.store is not False:
        parts.append(Part("store", "store", partial(_without, "store"), sharing=Sharing.NEVER))
    if "tool_choice" in body:  # calls that the model makes all the same are withdrawn
        add("tool_choice", "", partial(_without, "tool_choice"))
    for tool in tools:
        if "search_context_size" in tool:
            add("search_context_size", "", partial(_without_field, "search_context_size"), "Search context size")
        if "user_location" in tool:
            place = fingerprint(tool["user_location"])[:8]
            add("user_location", place, partial(_without_field, "user_location"), "The location for searches")
        if tool["type"] in HOSTED_TOOLS:
            add(tool["type"], "", partial(_without_tools, "type", tool["type"]), HOSTED_TOOLS[tool["type"]])
    if any(tool["type"] == "function" for tool in tools):
        add("strict", "", partial(_without_field, "strict"))
        notice = f"The servers' tools were left out. {provider.title} refuses tools for this model."
        parts.append(
            Part("tools", f"tools{effort}", partial(_without_tools, "type", "function"), notice, Sharing.NEVER)
        )
    settings = fingerprint([part.subject for part in parts if part.notice])[:8]
    return [replace(part, version=settings) for part in parts]


def tools_of(body: Data, toolset: Toolset, sending: list[Call]) -> list[Part]:
    """Without the hosted tools that this request approves a call of."""
    parts = []

    def add(label: str, name: str, function: Data, remove: Callable[[Data], Data]) -> None:
        notice = f"“{name}” of “{label}” was left out. {toolset.model.provider.title} refused its definition."
        short = name if len(name) <= LONGEST_NAME else f"{name[:LONGEST_NAME]} {fingerprint(name)[:8]}"
        subject, version = f"the tool {label}/{short!a}", fingerprint(function)[:8]
        parts.append(Part(function["name"], subject, remove, notice, version=version, function=function))

    labels = {server.pk: server.label for server in toolset.offered}
    for function in body.get("tools", []):
        if function["type"] == "function":
            tool = toolset.functions[function["name"]]
            add(labels[tool.server_id], tool.name, function, partial(_without_tools, "name", function["name"]))
    approved = {(call.server_label, call.tool) for call in sending}
    for label, server in toolset.hosted.items():
        for tool in toolset.offered[server]:
            if (label, tool.name) not in approved:
                function = {"type": "function", "name": tool.name, "parameters": tool.input_schema, "strict": False}
                add(label, tool.name, function, partial(_without_hosted_tool, label, tool.name))
    return parts


def _without(name: str, data: Data) -> Data:
    return {key: value for key, value in data.items() if key != name}


def _without_summary(body: Data) -> Data:
    return body | {"reasoning": _without("summary", as_object(body.get("reasoning")))}


def _without_field(name: str, body: Data) -> Data:
    return _with_tools(body, [_without(name, tool) for tool in body.get("tools", [])])


def _without_tools(field: str, value: str, body: Data) -> Data:
    return _with_tools(body, [tool for tool in body.get("tools", []) if tool.get(field) != value])


def _without_hosted_tool(label: str, name: str, body: Data) -> Data:
    tools = []
    for tool in body.get("tools", []):
        if tool.get("server_label") != label:
            tools.append(tool)
        elif rest := [each for each in tool["allowed_tools"] if each != name]:  # some read an empty list as "all"
            tools.append(tool | {"allowed_tools": rest})
    return _with_tools(body, tools)


def _with_tools(body: Data, tools: list[Data]) -> Data:
    if tools:
        return body | {"tools": tools}
    return _without("tool_choice", _without("tools", body))


CHAIN = Part(chaining.PARAMETER, chaining.PARAMETER, partial(_without, chaining.PARAMETER), sharing=Sharing.AT_ONCE)
