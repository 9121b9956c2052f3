"""Calls without the values of their sensitive fields."""

import json
import re
from copy import copy
from dataclasses import dataclass
from typing import Any

from chatapp.calls.models import Call, Decision
from chatapp.lib.masking import MASK, Masker


@dataclass(frozen=True)
class Shown:
    """Copies for display, never to be saved. They hold no result."""

    call: Call
    decisions: list[Decision]
    is_masked: bool  # whether any of its arguments were hidden


def shown(stored: Call, masker: Masker | None) -> Shown:
    call, votes = copy(stored), [copy(vote) for vote in stored.decisions.all()]
    call.result, call.parts = "", []
    values = [(call, "arguments_json"), *[(vote, "arguments_json") for vote in votes]]
    values += [(call, "proposed_json")] * call.is_edited
    words = [(call, "note"), (call, "reason"), *[(vote, "reason") for vote in votes]]
    before = [_parsed(getattr(*place)) for place in values]
    stated = [getattr(*place) for place in words]
    # All in one pass, so that a value is also hidden where a note or another revision repeats it.
    clean = masker.together([*before, *stated]) if masker else [*before, *stated]
    after, said = clean[: len(before)], clean[len(before) :]
    for (row, field), value in zip(values, after, strict=True):
        setattr(row, field, json.dumps(value, ensure_ascii=False))
    for (row, field), text in zip(words, said, strict=True):
        setattr(row, field, text)
    if before != after and call.failure_layer == "model":
        # A schema's complaint quotes the value, perhaps too short, cut or escaped for the masker to recognise.
        call.note = call.note.partition(": ")[0]
    if masker and isinstance(call.basis, dict) and "rules" in call.basis:
        call.basis = {**call.basis, "rules": [_without_values(rule, masker) for rule in call.basis["rules"]]}
    return Shown(call, votes, before != after)


def _without_values(rule: dict[str, Any], masker: Masker) -> dict[str, Any]:
    """A condition on a sensitive field may spell out its values."""
    return {**rule, "when": MASK} if any(map(masker.covers, re.findall(r"[\w-]+", rule["when"]))) else rule


def _parsed(text: str) -> dict[str, Any]:
    """One altered row must not take down the pages on which it would be found."""
    try:
        return dict(json.loads(text))
    except (ValueError, TypeError):
        return {"unreadable": "The arguments were altered in the database."}
