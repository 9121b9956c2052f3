"""JSON text, indented for reading."""

import json
from typing import Any

from chatapp.lib.exact_json import Rounded, read_float, read_object

MOST_GROWTH = 10  # deep nesting would make the indentation grow with the square of the text


def indented(text: str) -> str:
    """Any other text comes back as it is, and so does JSON that would lose a digit or a key on the way."""
    try:
        value = json.loads(text, parse_float=_exact, object_pairs_hook=read_object)
    except (ValueError, RecursionError):
        return text
    if not isinstance(value, dict | list):
        return text
    return _indented_or(text, value, ensure_ascii=False)


def dumps(value: Any, **options: Any) -> str:
    """As `json.dumps` with an indent, except that a value which is nested too deeply for that stays on one line."""
    options = {"ensure_ascii": False, **options}
    return _indented_or(json.dumps(value, **options), value, **options)


def _indented_or(text: str, value: Any, **options: Any) -> str:
    pieces, room = [], MOST_GROWTH * len(text) + 1000
    try:
        for piece in json.JSONEncoder(indent=2, **options).iterencode(value):
            pieces.append(piece)
            room -= len(piece)
            if room < 0:
                return text
    except RecursionError:
        return text
    return "".join(pieces)


def _exact(digits: str) -> float:
    number = read_float(digits)
    if isinstance(number, Rounded):
        raise ValueError(digits)
    return number
