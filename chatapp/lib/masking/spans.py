"""Putting the mask over stretches of a text."""

from collections.abc import Iterable

MASK = "[masked]"

Span = tuple[int, int]


def masked(text: str, spans: Iterable[Span]) -> str:
    """Spans that touch or overlap get one mask."""
    pieces: list[str] = []
    done = 0
    for start, end in sorted(spans):
        if start > done or not pieces:
            pieces += [text[done:start], MASK]
        done = max(done, end)
    return "".join([*pieces, text[done:]])
