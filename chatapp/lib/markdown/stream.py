"""Rendering Markdown as it arrives, at a cost that grows with the text and not with its square."""

import io
import re
from dataclasses import dataclass

from chatapp.lib import markdown
from chatapp.lib.markdown import maths
from chatapp.lib.markdown.budget import Budget
from chatapp.lib.markdown.extensions import SIGN_OF_ADDRESS

# An open block longer than this is rendered again only when it has grown by a tenth. In between, text goes out plain.
LONG_BLOCK = 4_000
HEAVY_BLOCK = 6_000  # The same goes for a shorter one that took this many of the parser's steps to draw.
_NAMED_FENCE = re.compile(r"(?:```|~~~)[ \t]*[^\s`~]")
_OPENS_FORMULA = re.compile(r"[-+*>\d.) \t]*+(?:\$\$|\\\[)")
_MARKUP = r"\x00-\x1f\\`*_~\[\])<>;|$#"
_WORDS = re.compile(rf"[^{_MARKUP}]*")
_ENDS_IN_WORDS = re.compile(rf"[^\W\d_][^{_MARKUP}]*\Z")
_PROBE = "\ua66e"  # a letter, put after the text to learn where the next one would show
_ENDS_IN_PROBE = re.compile(rf"(?<=[^>]){_PROBE}(?=(?:</\w+>|<td[^>]*>|\n)*\Z)")
_LINE_OF_PROSE = r" ?(?:\*\*)?[^\W\d_][^\n]*+"
_PARAGRAPH = rf"{_LINE_OF_PROSE}(?:\n{_LINE_OF_PROSE})*+"
_ONLY_PARAGRAPHS = re.compile(rf"(?:{_PARAGRAPH}\n\n++(?!\Z))*+(?P<last>{_PARAGRAPH})\n*+")
_HALF_MARKER = re.compile(r"(?:(?<!\S)[*_~`]+|(?<!\*)\*|(?<=\n)[-=#]+ ?|\\)\Z")
_HALF_FORMULA = re.compile(r"(?:\\\((?!.*\\\))|\\\[(?!.*\\\])).{0,500}\Z", re.DOTALL)
_HALF_LINK = re.compile(r"!?\[([^\[\]\n]*)\]\([^)\s]*\Z")
_HALF_TABLE = re.compile(r"^\|.*(\n[-|: ]*)?\Z", re.MULTILINE)  # a first row, and the line that makes it a heading


def block_name(turn_id: object, responses: int, steps: int = 0) -> str:
    """Of the text that follows this many responses and steps. A page knows it before the model is asked."""
    return f"{turn_id}-{responses}-{steps}"


@dataclass(frozen=True)
class Frame:
    """A change to the page: append `closed` to the finished blocks, replace the open block, then append `plain`."""

    closed: str = ""
    open: str | None = None
    plain: str = ""
    inline: bool = False  # `plain` continues the last words, rather than standing below them
    whole: bool = False  # start from nothing, for a page that joined late

    def event(self, block: str) -> dict[str, object]:
        return {"kind": "frame", "response": block, **vars(self)}


@dataclass(frozen=True)
class Drawing:
    """Some text, as the blocks that are finished and the one that is not."""

    closed: str = ""
    open: str = ""
    start: int = 0  # of the open block, in the text
    end: int = 0
    takes_words: bool = False  # further words would only lengthen its last ones
    is_heavy: bool = False
    lacks_colours: bool = False  # finished code was left in the open block


class MarkdownStream:
    def __init__(self) -> None:
        self._line_ends = io.IncrementalNewlineDecoder(None, translate=True)  # the parser also ends a line at \r
        self._closed: list[str] = []
        self._drawn = Drawing()
        self._is_new = True
        self._sent = 0  # how much of `open` pages have, in any form
        self._is_inline = False  # all of that since the drawing is words
        self.open = ""
        self.budget = Budget()

    def feed(self, text: str) -> Frame:
        """Quick however long the text is. Redrawing a long block is left to the caller: see `is_due`."""
        self.open += self._line_ends.decode(text)
        start = self._sent
        if self._is_inline and _only_words(self.open, start):
            words = self.open[start:].rstrip(" ")
            self._sent += len(words)
            return Frame(plain=words, inline=True)
        if not self._is_slow:
            return self.take(draw(self.open, self.budget, may_wait=False))
        is_new, self._is_new, self._is_inline, self._sent = self._is_new, False, False, len(self.open)
        return Frame(open="" if is_new else None, plain=self.open[start:], whole=is_new)

    @property
    def is_due(self) -> bool:
        """Time to `draw` the open text, away from the event loop, and `take` that."""
        if self._drawn.lacks_colours:
            return True
        drawn = self._drawn.end - self._drawn.start
        # Plain text looks the same whether it is drawn or not, and finding that out again takes the whole budget.
        growth = 2 if self._drawn.open.startswith(markdown.PLAIN) else 1.1
        return not self._is_inline and self._is_slow and len(self.open) > drawn * growth

    @property
    def _is_slow(self) -> bool:
        return len(self.open) > LONG_BLOCK or self._drawn.is_heavy or self._drawn.lacks_colours

    def take(self, drawing: Drawing) -> Frame:
        """More may have been fed since it was drawn."""
        is_new, self._is_new = self._is_new, False
        self._closed += filter(None, [drawing.closed])
        self.open, self._drawn, self._sent = self.open[drawing.start :], drawing, drawing.end - drawing.start
        self._is_inline = drawing.takes_words and _only_words(self.open, self._sent)
        if self.open[self._sent :].strip(" "):
            self._sent = len(self.open.rstrip(" "))
        return self._frame(drawing.closed, whole=is_new)

    def whole(self) -> Frame:
        return self._frame("".join(self._closed), whole=True)

    def _frame(self, closed: str, *, whole: bool) -> Frame:
        since = self.open[self._drawn.end - self._drawn.start : self._sent]
        return Frame(closed, self._drawn.open, since, self._is_inline, whole)


def draw(text: str, budget: Budget | None = None, *, may_wait: bool = True) -> Drawing:
    """Colouring code waits for another process, which the event loop may not do."""
    text, budget = text.rstrip(" "), budget or Budget()
    steps_before = budget.steps
    start = _start_of_open_block(text, budget)
    lacks_colours = not may_wait and bool(_NAMED_FENCE.search(text, 0, start))
    if lacks_colours:
        start = 0
    closed, rest = markdown.render_part(text[:start], budget) if start else "", text[start:]
    if start:
        steps_before = budget.steps
    takes_words = False
    if _ENDS_IN_WORDS.search(rest[-40:]) and not SIGN_OF_ADDRESS.search(rest.rsplit(maxsplit=1)[-1]):
        html, found = _ENDS_IN_PROBE.subn("", _render_open(rest + _PROBE, budget))
        takes_words = bool(found) and not rest.endswith(_PROBE)
    if not takes_words:
        html = _render_open(rest, budget)
    is_heavy = budget.steps - steps_before > HEAVY_BLOCK or html.startswith(markdown.PLAIN)
    return Drawing(closed, html, start, len(text), takes_words, is_heavy, lacks_colours)


def _start_of_open_block(text: str, budget: Budget) -> int:
    """Only complete lines are judged: "2" may yet become "2." and continue the list above it."""
    if prose := _ONLY_PARAGRAPHS.fullmatch(text):  # It needs no parser, and a paragraph's first letter settles it.
        return prose.start("last")
    lines = _before_any_formula(text.split("\n")[:-1])
    blocks = markdown.blocks("\n".join(lines), budget) if len(lines) > 1 else []
    return sum(len(line) + 1 for line in lines[: blocks[-1].map[0]]) if len(blocks) > 1 and blocks[-1].map else 0


def _before_any_formula(lines: list[str]) -> list[str]:
    """Until its end arrives, a formula's lines may pass for a list or a heading. A blank line would end it."""
    end = len(lines)
    for at in reversed(range(len(lines))[-maths.MOST_LINES :]):
        if not lines[at].strip(" \t"):
            break
        if _OPENS_FORMULA.match(lines[at]):
            end = at
    return lines[:end]


def _only_words(text: str, start: int) -> bool:
    """An address needs drawing, and its first letters may have gone out already."""
    return bool(_WORDS.fullmatch(text, start)) and not SIGN_OF_ADDRESS.search(text, max(0, start - len("www")))


def _render_open(text: str, budget: Budget) -> str:
    return markdown.render_part(text if len(text) > LONG_BLOCK else _mend(text), budget, colours=False)


def _mend(text: str) -> str:
    """Hide a marker that has only half arrived and close those still open, so that none flashes by as text."""
    if text.endswith(tuple("*_~`-=# \\")):  # The pattern would be tried at every character.
        text = _HALF_MARKER.sub("", text)
    if text.count("```") % 2:
        return text
    if "|" in text and (table := _HALF_TABLE.search(text)) and "|" not in text[: table.start()]:
        return text[: table.start()]
    if text.rpartition("\n")[2].count("`") % 2:
        text += "`"
    elif "`" not in text.rpartition("\n")[2]:
        if "\\" in text or "[" in text:
            text = _HALF_LINK.sub(r"\1", _HALF_FORMULA.sub("", text))
        if text.count("$$") % 2:
            text = text.rpartition("$$")[0]
    line = text.rpartition("\n")[2]
    if re.sub("`[^`]*`", "", line).count("**") % 2:
        text = text.rstrip() + "**"
    return text
