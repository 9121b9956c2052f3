"""Keeping a chat within its model's context: ahead of time if the window is known, and after a provider's refusal.

A trim goes well below the limit, and later requests start where it did. So the next turns chain from it again, or
repeat a prefix that the provider has cached.
"""

import sys
from dataclasses import dataclass, replace
from functools import partial

from django.db.models import QuerySet

from chatapp.chats import turns
from chatapp.chats.models import Response, Turn
from chatapp.chats.traces.models import TO_FIT, Exchange, what_was_left_out
from chatapp.engine.request.history import History
from chatapp.engine.request.trimming import trim
from chatapp.lib.data import Data
from chatapp.lib.prepared import Prepared
from chatapp.providers.models import ChatModel
from chatapp.providers.sizes import tokens_in
from chatapp.providers.windows import Window, window_of

AIM = 0.75  # of the room, after a trim
AFTER_REFUSAL = 0.6  # of the request that was too long
FULL = 0.97  # of the window; a request that was cut to fit is counted at about its size
_DROPPED = f"{TO_FIT}its server has probably dropped part of this message or its tools, which did not fit."
_FOR_THE_MODEL = "Parts of this conversation were left out to fit your context. If you need them, say so; do not guess."


@dataclass(frozen=True)
class Fit:
    """Its fields are those of `Exchange`."""

    basis: str
    fixed_size: int
    history_size: int = 0
    left_out: int = 0
    shortened: int = 0
    is_least: bool = False


def fit(history: History, body: Data) -> tuple[Data, Fit]:
    """Adds as much of the chat as fits to a request that has everything else."""
    turn, model = history.turn, history.toolset.model
    known = window_of(model)
    window, count = known.tokens, partial(tokens_in, is_cautious=known.cuts_silently)
    basis = f"{model.pk} {window}"
    found = Fit(basis, count([body.get("instructions", ""), body.get("tools", [])]))
    last, refused = _last_answered(turn.parent if history.is_new else turn), _last_exchange.first(turn)
    room = _room(window, body, last if last and last.basis == basis else None) - found.fixed_size
    aim = int(room * AIM)
    if refused and refused.too_long and refused.basis == basis:
        room = aim = min(aim, int(refused.history_size * AFTER_REFUSAL))
    elif last and last.response and (last.basis == basis or not _is_partial(last)) and (more := history.continuation()):
        size = last.history_size + count([*(item.data for item in last.response.items.all()), *more["input"]])
        if size <= room:
            found = replace(found, history_size=size, left_out=last.left_out, shortened=last.shortened)
            return _with_note(body | more, found), found
    gone = last.left_out if last and last.basis == basis else 0
    kept = trim(history.replay(skip=gone), room, aim, count)
    found = Fit(basis, found.fixed_size, count(kept.items), gone + kept.left_out, kept.shortened, kept.is_least)
    return _with_note(body | {"input": kept.items}, found), found


@Prepared
def _last_exchange(turn: Turn) -> QuerySet[Exchange]:
    return Exchange.objects.filter(turn=turn).order_by("-id")[:1]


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
    kinds = {str(item.data.get("type")) for item in exchange.response.items.all()} if exchange.response else set()
    return any(kind.endswith("_call") for kind in kinds - {"function_call"})


def _is_partial(fitted: Fit | Exchange) -> bool:
    return bool(fitted.left_out or fitted.shortened)


def _with_note(body: Data, fitted: Fit) -> Data:
    return body | {"instructions": f"{body['instructions']}\n\n{_FOR_THE_MODEL}"} if _is_partial(fitted) else body


def tell(turn: Turn, fitted: Fit) -> None:
    """One notice for a turn, which is about its latest request that went without something."""
    assert turn.model
    window = window_of(turn.model)
    notice = what_was_left_out(fitted.left_out, fitted.shortened)
    if window.cuts_silently and window.tokens and fitted.fixed_size + fitted.history_size > window.tokens:
        notice = _DROPPED
    _replace_notice(turn, notice, window)


def tell_if_full(turn: Turn, model: ChatModel, usage: Data) -> None:
    """Our guess at a size can be too low. A count above the window shows that the window is larger than we assume."""
    window, counted = window_of(model), usage.get("input_tokens")
    if window.cuts_silently and window.tokens and isinstance(counted, int) and FULL <= counted / window.tokens <= 1:
        _replace_notice(turn, _DROPPED, window)


def _replace_notice(turn: Turn, notice: str, window: Window) -> None:
    if notice:
        notice = f"{notice} {window.advice}".strip()
    if notice and notice not in turn.notices:
        turn.notices = [each for each in turn.notices if not each.startswith(TO_FIT)]
        turns.add_notice(turn, notice)


def can_go_smaller(turn: Turn) -> bool:
    """Whether the turn's last request was too long, and a shorter one can be made. Each is, so this comes to an end."""
    last = _last_exchange.first(turn)
    return bool(last and last.too_long and not last.is_least)
