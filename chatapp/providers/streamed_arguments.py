"""A call's arguments as its events gave them. Some providers leave them out of the finished item."""

from dataclasses import dataclass, field
from typing import Any

from chatapp.lib.data import Data, as_object

_ITEMS = ("function_call", "mcp_call", "mcp_approval_request")
_EVENTS = {
    "response.function_call_arguments": "function_call",
    "response.mcp_call_arguments": "mcp_call",
    "response.mcp_call.arguments": "mcp_call",  # as OGX spells it
}


@dataclass(eq=False)
class _Call:
    kind: str
    name: Any = None
    announced: Any = None  # the arguments of the item when it was added
    pieces: list[str] = field(default_factory=list)
    whole: Any = None

    @property
    def arguments(self) -> Any:
        found = (self.whole, "".join(self.pieces), self.announced)
        return next((each for each in found if not _is_empty(each)), None)


class StreamedArguments:
    def __init__(self) -> None:
        self._calls: list[_Call] = []
        self._by_key: dict[tuple[str, ...], _Call] = {}
        self._open: dict[str, _Call] = {}  # by position in the output, from when an item is added until it is done

    def take(self, event: Data) -> None:
        kind, _, stage = str(event.get("type")).rpartition(".")
        if kind in _EVENTS:
            call = self._call(_EVENTS[kind], {"id": event.get("item_id"), "call_id": event.get("call_id")}, event)
            if stage == "delta" and isinstance(event.get("delta"), str):
                call.pieces.append(event["delta"])
            elif stage == "done":
                call.whole = event.get("arguments")
            return
        item, position = as_object(event.get("item")), str(event.get("output_index"))
        if kind != "response.output_item" or item.get("type") not in _ITEMS:
            return
        call = self._call(item["type"], item, event, is_new=stage == "added")
        call.name = item.get("name")
        if stage == "added":
            call.announced, self._open[position] = item.get("arguments"), call
        else:
            self._open.pop(position, None)
            if not _is_empty(item.get("arguments")):
                call.whole = item["arguments"]

    def _call(self, kind: str, item: Data, event: Data, *, is_new: bool = False) -> _Call:
        """Some gateways give every event a new id, and others give every item the same id or position."""
        position = str(event.get("output_index"))
        keys = [*_keys(item), ("place", str(item.get("id")), position)]
        call = self._by_key.get(keys[-1])
        if is_new and call and call.name:
            call = None
        if not is_new:
            call = call or self._known(item) or self._open.get(position)
        if call is None:
            call = _Call(kind)
            self._calls.append(call)
        self._by_key |= dict.fromkeys(keys, call)
        return call

    def _known(self, item: Data) -> _Call | None:
        return next((self._by_key[key] for key in _keys(item) if key in self._by_key), None)

    def fill_in(self, item: Data) -> None:
        """Give a call that has no arguments those of its events."""
        if item.get("type") in _ITEMS:
            _give(item, self._known(item))

    def fill_in_all(self, items: list[Data]) -> bool:
        """The same for a whole output, whose ids may be new. False if it is unclear which arguments are whose."""
        functions = [item for item in items if item.get("type") == "function_call"]
        streamed = [call for call in self._calls if call.kind == "function_call"]
        in_order = {}
        if len(functions) == len(streamed):
            pairs = zip(functions, streamed, strict=True)
            in_order = {id(item): call for item, call in pairs if call.name in (None, item.get("name"))}
        unclaimed, is_any_empty = set(streamed), False
        for item in items:
            self.fill_in(item)
        for item in functions:
            call = self._known(item) or in_order.get(id(item))
            _give(item, call)
            unclaimed -= {call}
            is_any_empty |= _is_empty(item.get("arguments"))
        return not is_any_empty or all(call.arguments is None for call in unclaimed)


def _give(item: Data, call: _Call | None) -> None:
    if call and _is_empty(item.get("arguments")) and call.arguments is not None:
        item["arguments"] = call.arguments


def _keys(item: Data) -> list[tuple[str, ...]]:
    return [(name, str(item[name])) for name in ("call_id", "id") if item.get(name)]


def _is_empty(arguments: Any) -> bool:
    return not arguments or (isinstance(arguments, str) and arguments.strip() in ("", "{}"))
