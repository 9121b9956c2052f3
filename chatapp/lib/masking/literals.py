"""Finding the cells under a masked heading where each row is in brackets, as Python prints lists and tuples.

A heading is a row of quoted names. Nothing ties it to its rows, which may come before it, so it is taken to head every
row of its width.
"""

import re
from collections import deque
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from chatapp.lib.masking.cells import Cell
from chatapp.lib.masking.names import Names
from chatapp.lib.masking.spans import Span

MOST_OPEN = 16  # Only the innermost brackets are followed, so that no character is read many times.

_MAY_BE_HEADING = re.compile(r"""[\[(]\s*+['"]""")
_SIGN = re.compile(r"""(?<!\w)(?:'(?:[^'\\\n]|\\.)*+'?|"(?:[^"\\\n]|\\.)*+"?)|[\[\](){},]""")
_AFTER_A_NAME = re.compile(r"(?<=\w)")
_DIGITS = re.compile(r"\d{3}")
_VALUE = re.compile(r"""b?['"]|[-\d\[{(]|[\w.]++\(""")
_QUOTES = "'\""


def find(text: str, names: Names, hidden: list[Any]) -> Iterator[Span]:
    """Where the cells are. Their values are also added to `hidden`."""
    if not _MAY_BE_HEADING.search(text):
        return
    columns: dict[int, set[int]] = {}
    for row in _rows(text):
        named = {column for column, cell in enumerate(row) if _is_name(cell, names)}
        if named == {0} and len(row) == 2 and _DIGITS.search(row[1].text):
            yield _hide(row[1], hidden)  # It is a name with its value.
        elif named and all(_is_quoted(cell) and not _DIGITS.match(cell.text, 1) for cell in row):
            columns.setdefault(len(row), set()).update(named)
    if not columns:
        return
    for row in _rows(text):
        for column in columns.get(len(row), ()):
            cell = row[column]
            if _VALUE.match(cell.text) and not _is_name(cell, names):
                yield _hide(cell, hidden)


def _rows(text: str) -> Iterator[list[Cell]]:
    """Each list or tuple, apart from those that hold rows, and from the brackets of a call or an index."""
    cuts: deque[list[int]] = deque(maxlen=MOST_OPEN)  # For each open bracket, its place and those of its commas.
    for sign in _SIGN.finditer(text):
        if sign[0] in ("[", "(", "{"):
            cuts.append([sign.start()])
        elif cuts and sign[0] == ",":
            cuts[-1].append(sign.start())
        elif cuts and sign[0] in ("]", ")", "}"):
            places = [*cuts.pop(), sign.start()]
            if sign[0] == "}" or _AFTER_A_NAME.match(text, places[0]):
                continue
            row = [cell for before, after in pairwise(places) if (cell := _cell(text, before + 1, after)).text]
            if not all(cell.text.startswith(("[", "(")) for cell in row):
                yield row


def _cell(text: str, start: int, end: int) -> Cell:
    written = text[start:end].lstrip()
    start = end - len(written)
    written = written.rstrip()
    return Cell(start, start + len(written), written)


def _is_quoted(cell: Cell) -> bool:
    return cell.text[0] in _QUOTES


def _is_name(cell: Cell, names: Names) -> bool:
    return _is_quoted(cell) and names.cover(cell.text) and not re.search(r"[\s:=]\d{3}", cell.text)


def _hide(cell: Cell, hidden: list[Any]) -> Span:
    """The quotation marks stay, so that the row can still be read."""
    hidden.append(cell.text.strip(_QUOTES))
    if _is_quoted(cell) and len(cell.text) > 2 and cell.text[-1] == cell.text[0]:
        return cell.start + 1, cell.end - 1
    return cell.start, cell.end
