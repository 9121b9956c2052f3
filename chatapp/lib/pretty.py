"""JSON text, indented for reading."""

import json
from decimal import Decimal
from typing import Any

MOST_GROWTH = 10  # deep nesting would make the indentation grow with the square of the text


def indented(text: str) -> str:
    """Any other text comes back as it is, and so does JSON that would lose a digit or a key on the way."""
    pieces, room = [], MOST_GROWTH * len(text) + 1000
    try:
        value = json.loads(text, parse_float=_exact, object_pairs_hook=_distinct)
        if not isinstance(value, dict | list):
            return text
        for piece in json.JSONEncoder(ensure_ascii=False, indent=2).iterencode(value):
            pieces.append(piece)
            if (room := room - len(piece)) < 0:
                return text
    except (ValueError, ArithmeticError, RecursionError):
        return text
    return "".join(pieces)


def _exact(digits: str) -> float:
    if Decimal(repr(float(digits))) != Decimal(digits):
        raise ValueError(digits)
    return float(digits)


def _distinct(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")
    return dict(pairs)
