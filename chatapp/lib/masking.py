"""Hiding the values of fields by their names."""

import json
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from typing import Any

MASK = "[masked]"
DEEPEST = 64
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
        echoes = sorted({text for text in _leaves(hidden) if len(text) >= SHORTEST_ECHO}, key=len, reverse=True)
        return _by_value(masked, echoes[:1000])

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
            if named and (value := _VALUE.match(text, label.end())):
                hidden.append(value[0].strip("\"' "))
                pieces += [text[done : value.start()], MASK]
                done = value.end()
        return "".join([*pieces, text[done:]])


def _leaves(values: list[Any]) -> Iterator[str]:
    while values:
        value = values.pop()
        if isinstance(value, dict | list):
            values += value.values() if isinstance(value, dict) else value
        elif value is not None and not isinstance(value, bool):
            yield str(value)


def _by_value(value: Any, echoes: list[str]) -> Any:
    if isinstance(value, dict):
        return {name: _by_value(entry, echoes) for name, entry in value.items()}
    if isinstance(value, list):
        return [_by_value(entry, echoes) for entry in value]
    if isinstance(value, str):
        for echo in echoes:
            value = value.replace(echo, MASK)
    return value
