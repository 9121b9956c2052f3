"""Hiding the values that were masked by name wherever else they occur."""

import json
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from ahocorasick_rs import AhoCorasick, Implementation, MatchKind

from chatapp.lib.masking import embedded
from chatapp.lib.masking.spans import MASK, Span, masked
from chatapp.lib.text import storable

SHORTEST = 4  # A shorter value is not looked for: it would match ordinary text.
PIECE = 200  # A longer value is sought in pieces, since after each near miss a search goes back by its length.
STRETCH = 100_000  # Characters of text in one search, which may have a match at each.
AT_A_TIME = 2_000_000  # Characters of values in one search, whose tables take about fifty bytes for each.
DEEPEST_STRING = 8  # Of JSON strings within JSON strings. A deeper one is masked whole.

_WITHOUT_GAPS = str.maketrans("", "", " -")


def hide(value: Any, hidden: list[Any]) -> Any:
    sought = {spelling for text in set(_leaves(hidden)) for spelling in _spellings(text)}
    # The longest go first, so that a value is not broken up by a shorter one inside it.
    for batch in _batches({piece for echo in sought if len(echo) > PIECE for piece in _pieces(echo)}):
        value = _Search(batch, overlapping=True).data(value)
    for batch in _batches({echo for echo in sought if len(echo) <= PIECE}):
        value = _Search(batch, overlapping=False).data(value)
    return value


def _batches(echoes: set[str]) -> Iterator[list[str]]:
    batch, size = [], 0
    for echo in sorted(echoes, key=lambda echo: (-len(echo), echo)):
        batch.append(echo)
        size += len(echo)
        if size >= AT_A_TIME:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _leaves(values: list[Any], depth: int = 0) -> Iterator[str]:
    while values:
        value = values.pop()
        if isinstance(value, dict):
            values += value.values()
        elif isinstance(value, list):
            values += value
        elif isinstance(value, str):
            if depth < DEEPEST_STRING and (inner := embedded.parsed(value)):
                yield from _leaves([inner], depth + 1)
            yield storable(value.strip())
        elif value is not None and not isinstance(value, bool):
            yield _digits(value)


def _digits(number: Any) -> str:
    return str(number).removesuffix(".0")


def _spellings(text: str) -> set[str]:
    """As it is, in JSON, in a CSV cell, in a URL and, if it is a number in groups, without the gaps."""
    if len(text) < SHORTEST or text in (MASK, MASK.strip("[]")):
        return set()
    if text.isascii() and text.isalnum():
        return {text}
    spellings = {text, json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1], text.replace('"', '""')}
    if len(text) <= PIECE:
        spellings.add(quote(text, safe=""))
    digits = text.translate(_WITHOUT_GAPS)
    if digits.isdigit() and len(digits) >= SHORTEST:
        spellings.add(digits)
    return spellings


def _pieces(text: str) -> list[str]:
    """All have one length, so at most one of them ends at any place in a text. The last overlaps the one before it."""
    return [text[start : start + PIECE] for start in [*range(0, len(text) - PIECE, PIECE), len(text) - PIECE]]


class _Search:
    """Reads a text once, however many values it looks for."""

    def __init__(self, echoes: list[str], *, overlapping: bool) -> None:
        self._echoes, self._overlapping = set(echoes), overlapping
        kind = MatchKind.Standard if overlapping else MatchKind.LeftmostLongest
        self._automaton = AhoCorasick(echoes, kind, False, Implementation.NoncontiguousNFA)

    def data(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self._text(name): self.data(entry) for name, entry in value.items()}
        if isinstance(value, list):
            return [self.data(entry) for entry in value]
        if isinstance(value, str):
            return self._text(value)
        if isinstance(value, int | float) and not isinstance(value, bool) and _digits(value) in self._echoes:
            return MASK
        return value

    def _text(self, text: str, depth: int = 0) -> str:
        if depth > DEEPEST_STRING:
            return MASK
        if spans := self._spans(storable(text)):
            text = masked(text, spans)
        return embedded.with_strings_changed(text, lambda inner: self._text(inner, depth + 1))

    def _spans(self, text: str) -> list[Span]:
        spans: list[Span] = []
        for offset in range(0, len(text), STRETCH):
            stretch = text[offset : offset + STRETCH + PIECE]
            for _, start, end in self._automaton.find_matches_as_indexes(stretch, self._overlapping):
                start, end = start + offset, end + offset
                if spans and spans[-1][0] <= start <= spans[-1][1]:
                    start, before = spans.pop()
                    end = max(end, before)
                spans.append((start, end))
        return spans
