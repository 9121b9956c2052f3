"""Keeping a chat within its model's context: ahead of time if the window is known, and after a provider's refusal.

A trim goes well below the limit, and later requests start where it did. So the next turns chain from it again, or
repeat a prefix that the provider has cached.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from django.db.models import QuerySet

from chatapp.chats import turns
from chatapp.chats.models import Response, Turn
from chatapp.chats.traces.models import TO_FIT, Exchange
from chatapp.engine.request import late_outcomes
from chatapp.engine.request.history import History
from chatapp.engine.request.inputs import Content
from chatapp.lib.data import Data
from chatapp.lib.prepared import Prepared
from chatapp.lib.related import related
from chatapp.lib.text import clip
from chatapp.providers.models import ChatModel
from chatapp.providers.sizes import tokens_in
from chatapp.providers.windows import Window, window_of

Items = list[Data]

AIM = 0.75  # of the room, after a trim
AFTER_REFUSAL = 0.6  # of the request that was too long
FULL = 0.97  # of the window; a request that was cut to fit is counted at about its size
SHORTEST_TEXT = 200  # characters; enough for how a call ended, and for what the model must not repeat
_DROPPED = f"{TO_FIT}its server has probably dropped part of this message or its tools, which did not fit."
_FOR_THE_MODEL = "Parts of this conversation were left out to fit your context. If you need them, say so; do not guess."
_RESULTS = {"function_call_output": "output", "mcp_call": "output"}
_RESULTS_AND_MESSAGES = _RESULTS | {"message": "content"}


def fit(history: History, body: Data) -> tuple[Data, Exchange]:
    """Adds as much of the chat as fits to a request that has everything else. The unsaved exchange says how much."""
    turn, model = history.turn, history.toolset.model
    window = window_of(model)
    fitted = Exchange(turn=turn, basis=f"{model.pk} {window.tokens}")
    body = body | _choose_input(history, body, window, fitted)
    notice = fitted.omissions
    if notice:
        body["instructions"] += f"\n\n{_FOR_THE_MODEL}"
    if window.cuts_silently and window.tokens and fitted.fixed_size + fitted.history_size > window.tokens:
        notice = _DROPPED
    if notice:
        _replace_notice(turn, notice, window)
    return body, fitted


def _choose_input(history: History, body: Data, window: Window, fitted: Exchange) -> Data:
    """Continue from the last response if that fits, and otherwise replay the chat. Notes the sizes in `fitted`."""
    turn, basis = history.turn, fitted.basis
    count = partial(tokens_in, is_cautious=window.cuts_silently)
    fitted.fixed_size = count([body.get("instructions", ""), body.get("tools", [])])
    last, refused = _last_answered(turn.parent if history.is_new else turn), _last_exchange(turn)
    comparable = last if last and last.basis == basis else None
    room = _room(window.tokens, body, comparable) - fitted.fixed_size
    aim = int(room * AIM)
    if refused and refused.too_long and refused.basis == basis:
        room = aim = min(aim, int(refused.history_size * AFTER_REFUSAL))
    elif last and last.response and (comparable or not last.omissions) and (more := history.continuation()):
        size = last.history_size + count([*(item.data for item in related(last.response, "items")), *more["input"]])
        if size <= room:
            fitted.history_size, fitted.left_out, fitted.shortened = size, last.left_out, last.shortened
            return more
    gone = comparable.left_out if comparable else 0
    kept = trim(history.replay(skip=gone), room, aim, count)
    fitted.history_size, fitted.left_out = count(kept.items), gone + kept.left_out
    fitted.shortened, fitted.is_least = kept.shortened, kept.is_least
    return {"input": kept.items}


def _last_exchange(turn: Turn) -> Exchange | None:
    return next(reversed(related(turn, "exchanges")), None)


@Prepared
def _answered(turn: Turn) -> QuerySet[Exchange]:
    answered = Exchange.objects.filter(turn=turn, response__state=Response.State.COMPLETE)
    return answered.select_related("response", "charge").order_by("-id")[:1]


def _last_answered(turn: Turn | None) -> Exchange | None:
    while turn:
        if last := _answered.first(turn):
            return last
        turn = turn.parent
    return None


def _room(window: int | None, body: Data, last: Exchange | None) -> int:
    """For the input, in tokens as we guess them."""
    if not window:
        return sys.maxsize
    for_the_answer = min(body.get("max_output_tokens") or window // 8, window // 2)
    counted = last.charge.input_tokens if last and last.charge else None
    if not last or not counted or _went_round_again(last):
        return window - for_the_answer
    # The padding keeps a provider's own preamble, which dwarfs a short request, from skewing the ratio.
    ratio = (counted + window / 10) / (last.history_size + last.fixed_size + window / 10)
    return int((window - for_the_answer) / min(max(ratio, 1), 4))


def _went_round_again(exchange: Exchange) -> bool:
    """After a tool that the provider runs, the model reads everything once more, and the count may be of both."""
    kinds = {str(item.data.get("type")) for item in related(exchange.response, "items")} if exchange.response else set()
    return any(kind.endswith("_call") for kind in kinds - {"function_call"})


def tell_if_full(turn: Turn, model: ChatModel, usage: Data) -> None:
    """Our guess at a size can be too low. A count above the window shows that the window is larger than we assume."""
    window, counted = window_of(model), usage.get("input_tokens")
    if window.cuts_silently and window.tokens and isinstance(counted, int) and FULL <= counted / window.tokens <= 1:
        _replace_notice(turn, _DROPPED, window)


def _replace_notice(turn: Turn, notice: str, window: Window) -> None:
    """A turn has one such notice, which is about its latest request that went without something."""
    notice = f"{notice} {window.advice}".strip()
    if notice not in turn.notices:
        turn.notices = [each for each in turn.notices if not each.startswith(TO_FIT)]
        turns.add_notice(turn, notice)


def can_go_smaller(turn: Turn) -> bool:
    """Whether the turn's last request was too long, and a shorter one can be made. Each is, so this comes to an end."""
    last = _last_exchange(turn)
    return bool(last and last.too_long and not last.is_least)


@dataclass(frozen=True)
class Trim:
    items: Items
    left_out: int = 0  # turns, from the first
    shortened: int = 0  # texts
    is_least: bool = False  # nothing more could go


def trim(turns: list[Items], room: int, aim: int, count: Callable[[Any], int] = tokens_in) -> Trim:
    """Past `room` tokens, come down to `aim`. The last turn always stays, with the user's message whole.

    Turns go whole and texts are only shortened, so a request, its approval and its result always stay together.
    """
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
    return [_shorten_item(item, fields, longest) for item in items]


def _shorten_item(item: Data, fields: dict[str, str], longest: int) -> Data:
    field = fields.get(item.get("type", "message"), "")
    if item.get("role") == "user":
        return item | {"content": _cut_message(item["content"], longest, spares_user=not field)}
    return item | {field: _cut(item[field], longest)} if field in item else item


def _cut_message(content: Content, longest: int, *, spares_user: bool) -> Content:
    """The outcomes that a message carries are results, and are shortened even where the user's words are not."""
    if isinstance(content, list):
        first, *files = content
        text = _cut_message(first["text"], longest, spares_user=spares_user)
        return [first | {"text": text}, *(files if spares_user else _cut(files, longest))]
    outcomes, said = late_outcomes.shorten(content, longest)
    return outcomes + (said if spares_user else str(_cut(said, longest)))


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
