"""Hiding the values of fields by their names."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any

MASK = "[masked]"
DEEPEST = 64
MOST_ECHOES = 1000
SHORTEST_ECHO = 4  # a shorter value is not looked for elsewhere: it would match ordinary text
_LABEL = re.compile(r"""(?<![\w-])([\w-]{1,60}(?: [\w-]{1,60}){0,3})(?:\\?["']|\*\*)?[ \t]*[:=](?:\*\*)?[ \t]*""")
_VALUE = re.compile(r""""(?:[^"\\\n]|\\.)*"|'[^'\n]*'|[^\n]+""")


def _bare(name: str) -> str:
    return re.sub(r"[^\w*]|_", "", name.casefold())


class Masker:
    """A name may hold `*`, and matches whatever its letter case and separators: card_number covers cardNumber."""

    def __init__(self, names: Iterable[str]) -> None:
        self._patterns = [pattern for pattern in map(_bare, names) if pattern]

    def covers(self, name: str) -> bool:
        bare = _bare(name)
        return any(fnmatchcase(bare, pattern) for pattern in self._patterns)

    def data(self, value: Any) -> Any:
        """At any depth: in objects, in text that is JSON, after "name:" in other text, and where a value recurs."""
        if not self._patterns:
            return value
        hidden: list[Any] = []
        masked = self._by_name(value, hidden)
        echoes = sorted(
            {each for text in _leaves(hidden) if len(text) >= SHORTEST_ECHO for each in _spellings(text)},
            key=len,
            reverse=True,
        )
        return _by_value(masked, echoes[:MOST_ECHOES])

    def _by_name(self, value: Any, hidden: list[Any], depth: int = 0) -> Any:
        if depth > DEEPEST:
            return MASK
        if isinstance(value, dict):
            covered = {name for name in value if self.covers(name)}
            hidden += [value[name] for name in covered]
            return {
                name: MASK if name in covered else self._by_name(entry, hidden, depth + 1)
                for name, entry in value.items()
            }
        if isinstance(value, list):
            return [self._by_name(entry, hidden, depth + 1) for entry in value]
        return self._in_text(value, hidden, depth) if isinstance(value, str) else value

    def _in_text(self, text: str, hidden: list[Any], depth: int) -> str:
        try:
            parsed = json.loads(text)
        except (ValueError, RecursionError):
            parsed = None
        if isinstance(parsed, dict | list | str):
            masked = self._by_name(parsed, hidden, depth + 1)
            return text if masked == parsed else json.dumps(masked, ensure_ascii=False)
        pieces, done = [], 0
        for label in _LABEL.finditer(text):
            words = label[1].split()
            named = label.start() >= done and any(self.covers("".join(words[start:])) for start in range(len(words)))
            if named and (found := _value_at(text, label.end())):
                hidden.append(found[0])
                pieces += [text[done : label.end()], MASK]
                done = found[1]
        return "".join([*pieces, text[done:]])


def _value_at(text: str, start: int) -> tuple[Any, int] | None:
    """The value that begins here, and where it ends."""
    if text[start : start + 1] in ("[", "{"):
        with suppress(ValueError, RecursionError):
            return json.JSONDecoder().raw_decode(text, start)
    if not (found := _VALUE.match(text, start)):
        return None
    # All of the line is hidden, but what recurs elsewhere may be only its first part.
    value = found[0].strip("\"' ")
    return [value, re.split("[,;]", value)[0]], found.end()


def _spellings(text: str) -> set[str]:
    return {text, json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1]}


def _leaves(values: list[Any]) -> Iterator[str]:
    while values:
        value = values.pop()
        if isinstance(value, dict | list):
            values += value.values() if isinstance(value, dict) else value
        elif value is not None and not isinstance(value, bool):
            yield str(value)


def _by_value(value: Any, echoes: list[str]) -> Any:
    if isinstance(value, dict):
        return {_by_value(name, echoes): _by_value(entry, echoes) for name, entry in value.items()}
    if isinstance(value, list):
        return [_by_value(entry, echoes) for entry in value]
    if isinstance(value, str):
        for echo in echoes:
            value = value.replace(echo, MASK)
    return MASK if isinstance(value, int | float) and str(value) in echoes and not isinstance(value, bool) else value
