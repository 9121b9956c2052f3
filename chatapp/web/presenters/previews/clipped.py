"""Of two texts, the parts that can be compared when the end of one was left out."""

from collections import defaultdict

from chatapp.calls.models import Preview
from chatapp.lib.text import clip_mark
from chatapp.web.presenters.previews.diffs import split

ANCHOR = 5  # lines in a row, by which a place in one text is found in the other


def is_clipped(preview: Preview) -> bool:
    return not preview.is_whole and bool(clip_mark(preview.text))


def known_part(preview: Preview) -> str:
    """Of a clipped text, its whole lines, or else all that there is of the first."""
    if preview.is_whole or not (mark := clip_mark(preview.text)):
        return preview.text
    text = preview.text[: mark.start()]
    return text[: text.rfind("\n") + 1] or text


def as_far_as(known: str, other: str) -> str:
    """The start of `other`, up to the place where the known part of a clipped text ends."""
    if "\n" not in known:
        return other[: len(known)]
    lines = split(other)
    return "".join(lines[: _count_covered(split(known), lines)])


def _count_covered(known: list[str], other: list[str]) -> int:
    """Lines that were added or removed move the place, so it is counted from the last lines that both have."""
    places = defaultdict(list)
    for end, anchor in _anchors(other):
        places[anchor].append(end)
    for end, anchor in reversed(_anchors(known)):
        if anchor in places:
            return len(known) + min((place - end for place in places[anchor]), key=abs)
    return len(known)


def _anchors(lines: list[str]) -> list[tuple[int, tuple[str, ...]]]:
    bare = [line.rstrip("\r\n") for line in lines]
    return [(end, tuple(bare[end - ANCHOR : end])) for end in range(ANCHOR, len(bare) + 1)]
