"""JSON inside text."""

import json
import re
from collections.abc import Callable
from typing import Any

_OPENING = re.compile(r'\s*+[\[{"]')
_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*+"?')  # One that is never closed matches too, so that it is read only once.


def parsed(text: str) -> Any:
    """The object, list or string that all of this text spells, or None."""
    if not _OPENING.match(text):
        return None
    try:
        return json.loads(text, object_pairs_hook=_distinct)
    except (ValueError, RecursionError):
        return None


def _distinct(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """The first value of a repeated key would stay in the text without being looked at."""
    value = dict(pairs)
    if len(value) < len(pairs):
        raise ValueError("a key is repeated")
    return value


def with_strings_changed(text: str, change: Callable[[str], str]) -> str:
    """Applies `change` to each JSON string in the text whose escapes could hide something."""

    def changed(string: re.Match[str]) -> str:
        if "\\" not in string[0]:
            return string[0]
        before = parsed(string[0]) or parsed(f'{string[0]}"')
        if before is None or (after := change(before)) == before:
            return string[0]
        return json.dumps(after, ensure_ascii=False)

    if "\\" not in text:
        return text
    return _STRING.sub(changed, text)
