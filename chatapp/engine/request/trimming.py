"""Making a replayed chat smaller.

Turns go whole and texts are only shortened, so a request, its approval and its result always stay together.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from chatapp.lib.data import Data
from chatapp.lib.text import clip
from chatapp.providers.sizes import tokens_in

Items = list[Data]
SHORTEST_TEXT = 200  # characters; enough for how a call ended, and for what the model must not repeat
_RESULTS = {"function_call_output": "output", "mcp_call": "output"}
_RESULTS_AND_MESSAGES = _RESULTS | {"message": "content"}


@dataclass(frozen=True)
class Trim:
    items: Items
    left_out: int = 0  # turns, from the first
    shortened: int = 0  # texts
    is_least: bool = False  # nothing more could go


def trim(turns: list[Items], room: int, aim: int, count: Callable[[Any], int] = tokens_in) -> Trim:
    """Past `room` tokens, come down to `aim`. The last turn always stays, with the user's message whole."""
    *earlier, current = turns
    is_bare = _shorten(current, _RESULTS, SHORTEST_TEXT) == current
    if count(turns) <= room:
        return Trim([item for items in turns for item in items], is_least=is_bare and not earlier)
    kept = current if count(current) <= room else _squeeze(current, _RESULTS, aim * 2 // 3, count)
    shortened, is_bare = _differences(kept, current), is_bare or kept == _shorten(current, _RESULTS, SHORTEST_TEXT)
    left = max(aim - count(kept), (room - count(kept)) // 2)
    while earlier:
        items = earlier[-1]
        # One bulky turn must not push out all that came before it.
        if count(items) > left and (left > aim // 4 or len(earlier) == len(turns) - 1):
            items = _squeeze(items, _RESULTS_AND_MESSAGES, left // 2, count)
        if (left := left - count(items)) < 0:
            break
        kept, shortened = [*items, *kept], shortened + _differences(items, earlier.pop())
    return Trim(kept, len(earlier), shortened, is_bare and len(earlier) == len(turns) - 1)


def _squeeze(items: Items, fields: dict[str, str], room: int, count: Callable[[Any], int]) -> Items:
    """Shorten the longest texts until the items fit, or as far as they go."""
    longest = max(room * 4, SHORTEST_TEXT)
    while count(shorter := _shorten(items, fields, longest)) > room and longest > SHORTEST_TEXT:
        longest = max(longest * 3 // 4, SHORTEST_TEXT)
    return shorter


def _shorten(items: Items, fields: dict[str, str], longest: int) -> Items:
    return [
        item | {field: _cut(item[field], longest)}
        if (field := fields.get(item.get("type", "message"), "")) in item
        else item
        for item in items
    ]


def _cut(content: Any, longest: int) -> Any:
    if isinstance(content, str):
        return min(content, clip(content, longest), key=len)
    if isinstance(content, list):
        return [_cut_part(part, longest) if isinstance(part, dict) else part for part in content]
    return content


def _cut_part(part: Data, longest: int) -> Data:
    if part.get("type") in ("input_image", "input_file") and tokens_in(part) * 4 > longest:
        return {"type": "input_text", "text": "[A file was left out]"}
    if (text := _cut(part.get("text"), longest)) == part.get("text"):
        return part
    # Citations point into the text.
    return part | {"text": text} | ({"annotations": []} if "annotations" in part else {})


def _differences(items: Items, originals: Items) -> int:
    return sum(item != original for item, original in zip(items, originals, strict=True))
