"""Finding the cells under a masked heading in a table that is aligned with spaces, as command-line tools print it."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import Any

from chatapp.lib.masking.cells import DRAWN_BARS, Cell
from chatapp.lib.masking.names import Names
from chatapp.lib.masking.spans import Span

_LINE = re.compile(r"^[^\r\n]*+", re.MULTILINE)
_CELL = re.compile(r"\S++(?: \S++)*+")
_RULE = re.compile(r"[-= ]++")
_HEADING = re.compile(rf"(?:[^\s,;:=|{DRAWN_BARS}<>{{}}]++ ?){{1,4}}+(?<![.!?])")
_NUMBER_OR_COMMENT = re.compile(r"\d|# |// ")
_DIGITS = re.compile(r"\d{3}")


def find(text: str, names: Names, hidden: list[Any]) -> Iterator[Span]:
    """Where the cells are. Their values are also added to `hidden`."""
    if "  " not in text:
        return
    columns: list[Cell] = []
    width_above, may_be_row = 0, False
    for line in _LINE.finditer(text):
        if not line[0].strip():
            columns, width_above = [], 0
        elif not _RULE.fullmatch(line[0]) and (columns or "  " in line[0].strip()):
            cells = [Cell(*each.span(), each[0]) for each in _CELL.finditer(line[0])]
            if len(cells) == 2 and _is_name(cells[0], names) and _DIGITS.search(cells[1].text):
                found = cells[1:]
            else:
                found = [cell for cell in cells if _is_under(cell, columns)]
            # A lone cell is rather a remark below the table, unless blank cells have been padded around it.
            if may_be_row or (len(cells) == 1 and "  " not in line[0]):
                found = [cell for cell in found if _DIGITS.search(cell.text)]
            for cell in found:
                hidden.append(cell.text)
                yield line.start() + cell.start, line.start() + cell.end
            if not columns and _is_heading(cells):
                columns = [cell for cell in cells if _is_name(cell, names)]
                may_be_row = len(cells) == width_above  # Under such a heading, only numbers are masked.
            width_above = len(cells)


def _is_name(cell: Cell, names: Names) -> bool:
    return names.cover(cell.text) and _HEADING.fullmatch(cell.text) is not None


def _is_heading(cells: list[Cell]) -> bool:
    return all(_HEADING.fullmatch(cell.text) and not _NUMBER_OR_COMMENT.match(cell.text) for cell in cells)


def _is_under(cell: Cell, columns: list[Cell]) -> bool:
    """A value may be set to the left, the right or the middle of its heading, so any overlap counts."""
    place = bisect_right(columns, cell.start, key=lambda column: column.end)
    return place < len(columns) and columns[place].start < cell.end
