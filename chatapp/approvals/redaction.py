"""Calls without the values of their sensitive fields."""

import json
from copy import copy
from dataclasses import dataclass

from chatapp.approvals.models import Decision
from chatapp.conversations.models import Call
from chatapp.lib.masking import Masker


@dataclass(frozen=True)
class Shown:
    """Copies for display, never to be saved. They hold no result."""

    call: Call
    decisions: list[Decision]
    is_masked: bool  # whether any of its arguments were hidden


def shown(stored: Call, masker: Masker | None) -> Shown:
    call, votes = copy(stored), [copy(vote) for vote in stored.decisions.all()]
    call.result = ""
    if not masker:
        return Shown(call, votes, False)
    values = [(call, "arguments_json"), *[(vote, "arguments_json") for vote in votes]]
    values += [(call, "proposed_json")] * call.is_edited
    words = [(call, "note"), (call, "reason"), *[(vote, "reason") for vote in votes]]
    before = [json.loads(getattr(*place)) for place in values]
    # All in one pass, so that a value is also hidden where a note or another revision repeats it.
    after, said = masker.data([before, [getattr(*place) for place in words]])
    for (row, field), value in zip(values, after, strict=True):
        setattr(row, field, json.dumps(value, ensure_ascii=False))
    for (row, field), text in zip(words, said, strict=True):
        setattr(row, field, text)
    return Shown(call, votes, before != after)
