"""Rendering Markdown as it arrives, at a cost that grows with the text and not with its square."""

import io
import re
from dataclasses import dataclass

from chatapp.lib import markdown

# An open block longer than this is rendered again only when it has grown by a tenth. In between, text goes out plain.
LONG_BLOCK = 4_000
_HALF_MARKER = re.compile(r"(?:(?<!\S)[*_~`]+|(?<!\*)\*|(?<=\n)[-=#]+ ?|\\)\Z")
_HALF_FORMULA = re.compile(r"(?:\\\((?!.*\\\))|\\\[(?!.*\\\])).{0,500}\Z", re.DOTALL)
_HALF_LINK = re.compile(r"!?\[([^\[\]\n]*)\]\([^)\s]*\Z")
_HALF_TABLE = re.compile(r"^\|.*(\n[-|: ]*)?\Z", re.MULTILINE)  # a first row, and the line that makes it a heading


@dataclass(frozen=True)
class Frame:
    """A change to the page: append `closed` to the finished blocks, replace the open block, then append `plain`."""

    closed: str = ""
    open: str | None = None
    plain: str = ""
    whole: bool = False  # start from nothing, for a page that joined late


class MarkdownStream:
    def __init__(self) -> None:
        self._closed: list[str] = []
        self._open = ""
        self._line_ends = io.IncrementalNewlineDecoder(None, translate=True)  # the parser also ends a line at \r
        self._rendered = 0  # how much of the open block was there when it was last rendered

    def feed(self, text: str) -> Frame:
        text = self._line_ends.decode(text)
        self._open += text
        if self._rendered > LONG_BLOCK and len(self._open) < self._rendered * 1.1:
            return Frame(plain=text)
        is_first = not self._rendered
        closed = self._close_blocks() if "\n" in self._open[self._rendered :] else ""
        self._rendered = len(self._open)
        return Frame(closed=closed, open=self._render_open(), whole=is_first)

    def whole(self) -> Frame:
        return Frame(closed="".join(self._closed), open=self._render_open(), whole=True)

    def _close_blocks(self) -> str:
        # Only complete lines are judged: "2" may yet become "2." and continue the list above it.
        lines = self._open.split("\n")
        blocks = markdown.blocks("\n".join(lines[:-1]))
        if len(blocks) < 2 or not blocks[-1].map:
            return ""
        start = blocks[-1].map[0]
        self._open = "\n".join(lines[start:])
        self._closed.append(markdown.render("\n".join(lines[:start]) + "\n"))
        return self._closed[-1]

    def _render_open(self) -> str:
        return markdown.render_quickly(self._open if len(self._open) > LONG_BLOCK else _mend(self._open))


def _mend(text: str) -> str:
    """Hide a marker that has only half arrived and close those still open, so that none flashes by as text."""
    text = _HALF_MARKER.sub("", text)
    if text.count("```") % 2:
        return text
    if (table := _HALF_TABLE.search(text)) and "|" not in text[: table.start()]:
        return text[: table.start()]
    if text.rpartition("\n")[2].count("`") % 2:
        text += "`"
    elif "`" not in text.rpartition("\n")[2]:
        text = _HALF_LINK.sub(r"\1", _HALF_FORMULA.sub("", text))
        if text.count("$$") % 2:
            text = text.rpartition("$$")[0]
    line = text.rpartition("\n")[2]
    if re.sub("`[^`]*`", "", line).count("**") % 2:
        text = text.rstrip() + "**"
    return text
