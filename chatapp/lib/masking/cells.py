"""Reading text as lines of cells. Unlike `csv`, this says where each cell is, so that all else can stay as it was."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

QUOTED = r'"(?:[^"]|"")*+"'
DRAWN_BARS = "│┃║┆"
_PADDING = " \ufeff"
_BEFORE_CELL = r",;\t\r\n\ufeff"
# A line, or several if a quoted cell has line ends in it.
_RECORD = re.compile(rf"(?:(?<![^{_BEFORE_CELL}]) *+{QUOTED} *+(?![^,;\t\r\n])|[^{_BEFORE_CELL}]++|[^\r\n])++")
_CELLS = {
    "|": re.compile(rf"\|([\ufeff]?{QUOTED}(?![^|])|(?:\\\||[^|])*+)"),
    **{each: re.compile(rf"{each}([ \ufeff]*+{QUOTED} *+(?![^{each}])|[^{each}]*+)") for each in ",;\t"},
}
_RULE = re.compile(r"[|+: \t>]*+[-=][-=|+: \t]*+")  # The line under a Markdown heading, or a border.


class Cell(NamedTuple):
    start: int
    end: int
    text: str  # It has no quotes or padding around it.


@dataclass
class Line:
    text: str
    start: int
    follows_gap: bool  # A blank line is above it.
    is_ruled: bool = False  # A rule is below it, as below the heading of a Markdown table.

    @property
    def has_edge(self) -> bool:
        return self.text.lstrip(" >\ufeff").startswith("|")

    def is_spaced(self, delimiter: str) -> bool:
        """Each of these commas or semicolons has a space after it, as in a sentence."""
        return delimiter in (",", ";") and self.text.count(delimiter) == self.text.count(f"{delimiter} ")

    def likely_delimiter(self) -> str:
        """It is empty if the line is one cell."""
        unquoted = re.sub(QUOTED, "", self.text)
        if self.has_edge:
            return "|"
        if "\t" in unquoted.strip("\t"):
            return "\t"
        if " | " in unquoted:
            return "|"
        commonest = max("\t;|,", key=unquoted.count)
        if commonest == "," and ";" in unquoted and self.is_spaced(","):
            return ";"
        return commonest if commonest in unquoted else ""

    def cells(self, delimiter: str) -> list[Cell]:
        spans = [(0, len(self.text))]
        if delimiter:
            # With a delimiter in front, the first cell is found as the others are.
            spans = [(each.start(), each.end() - 1) for each in _CELLS[delimiter].finditer(delimiter + self.text)]
        return self._cells_at(spans)

    @property
    def bars(self) -> list[int]:
        return [bar.start() for bar in re.finditer(r"\|", self.text)]

    def cells_between(self, bars: list[int]) -> list[Cell]:
        """There are none unless it has a bar in each of these places. A tool that aligns columns escapes no bar."""
        if not bars or "\\|" in self.text or any(self.text[bar : bar + 1] != "|" for bar in bars):
            return []
        return self._cells_at([(before + 1, after) for before, after in pairwise([-1, *bars, len(self.text)])])

    def _cells_at(self, spans: list[tuple[int, int]]) -> list[Cell]:
        cells = []
        for start, end in spans:
            padded = self.text[start:end]
            text = padded.strip(_PADDING)
            start += self.start + len(padded) - len(padded.lstrip(_PADDING))
            if len(text) > 1 and text[0] == text[-1] == '"':
                start, text = start + 1, text[1:-1]
            cells.append(Cell(start, start + len(text), text))
        return cells


def lines_of(text: str) -> Iterator[Line]:
    """Blank lines and rules are left out, and noted on their neighbours."""
    line, end, follows_gap = None, 0, False
    for record in _RECORD.finditer(text):
        if not record[0].strip(" "):
            continue
        follows_gap = follows_gap or text.count("\n", end, record.start()) > 1
        end = record.end()
        if _RULE.fullmatch(record[0]):
            if line and not follows_gap and "|" in line.text:
                line.is_ruled = True
            continue
        if line:
            yield line
        line, follows_gap = Line(record[0], record.start(), follows_gap), False
    if line:
        yield line
