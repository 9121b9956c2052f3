"""Tables with a list for each row: in JSON, as spreadsheets and databases give them, or as Python prints them."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any

from chatapp.lib.masking.cells import Cell
from chatapp.lib.masking.names import Names
from chatapp.lib.masking.spans import Span

MOST_OPEN = 16  # Only the innermost brackets are followed, so that no character is read many times.

_MAY_BE_HEADING = re.compile(r"""[\[(]\s*+(?:u?['"]|None)""")
_SIGN = re.compile(r"""(?<!\w)[bu]?(?:'(?:[^'\\\n]|\\.)*+'?|"(?:[^"\\\n]|\\.)*+"?)|[\[\](){},]""")
_CALL_OR_INDEX = re.compile(r"(?<=[\w\])])")
_TEXT = re.compile(r"""(?s)[bu]?(['"])(.*(?=\1\Z)|.*)\1?""")
_VALUE = re.compile(
    r"""[bu]?['"]|[\[{(<]|[\w.]++\(|-?(?:\d[\d.]*+(?:e[-+]?\d++)?|None|null|(?i:true|false|nan|inf))\Z"""
)

Heading = dict[int, str]  # The name of each masked column, by its place.


class Table:
    """Its masked columns are those `given` by a heading beside the rows, and those that a row names for later rows."""

    def __init__(self, given: Heading, names: Names) -> None:
        self._heading, self._names = dict(given), names
        self._first_row: list[Any] = []

    def masked_in(self, row: list[Any]) -> set[int]:
        """The places to mask in the next row."""
        self._first_row = self._first_row or row
        named = columns_under(row, self._names)
        covered = {column for column in range(len(row)) if column in self._heading}
        covered -= {column for column, name in named.items() if self._heading.get(column) == name}  # It is repeated.
        if named and not (covered and _has_number(row)):
            for column, name in named.items():
                self._heading.setdefault(column, name)
        if 0 in named and len(row) == 2 and (_has_number(row[1:]) or row != self._first_row):
            covered.add(1)  # It may be a name with its value.
        return covered


def _has_number(row: list[Any]) -> bool:
    return any(re.search(r"\d{3}", str(cell)) for cell in row if not isinstance(cell, list | dict))


def columns_under(heading: Any, names: Names) -> Heading:
    """A heading is a list of names, or of objects that each have a `name`."""
    if not isinstance(heading, list):
        return {}
    columns = {}
    for column, entry in enumerate(heading):
        name = entry.get("name") if isinstance(entry, dict) else entry
        if not isinstance(name, str | None):
            return {}
        if name and names.cover(name) and not re.search(r"[\s:=]\d{3}", name):
            columns[column] = name
    return columns


@dataclass
class _Bracket:
    cuts: list[int]  # Its own place, and those of its commas.
    table: Table | None = None  # It has one once it is found to hold rows.


def find(text: str, names: Names, hidden: list[Any]) -> Iterator[Span]:
    """Where the masked cells of printed lists and tuples are. Their values are also added to `hidden`.

    Rows in one list are read as they are in JSON. A heading that stands apart is taken to head every row of its width,
    since nothing ties it to its rows, which may come before it.
    """
    if not _MAY_BE_HEADING.search(text):
        return
    apart: dict[int, Heading] = {}
    has_heading = False
    for row, holder in _rows(text):
        if holder and has_heading:
            continue
        if named := columns_under(_values(row), names):
            has_heading = True
            if not holder:
                apart[len(row)] = named | apart.get(len(row), {})
    if not has_heading:
        return
    for row, holder in _rows(text):
        table = (holder and holder.table) or Table(apart.get(len(row), {}), names)
        if holder:
            holder.table = table
        for column in table.masked_in(_values(row)):
            cell = _without_quotes(row[column])
            if cell.text:
                hidden.append(cell.text)
                yield cell.start, cell.end


def _rows(text: str) -> Iterator[tuple[list[Cell], _Bracket | None]]:
    """Each list or tuple of values, with the list or tuple that holds it."""
    around: deque[_Bracket] = deque(maxlen=MOST_OPEN)
    signs = ((found[0], found.start()) for found in _SIGN.finditer(text))
    for sign, place in chain(signs, [(")", len(text))]):  # A row that was cut short ends with the text.
        if sign in ("[", "(", "{"):
            around.append(_Bracket([place]))
        elif around and sign == ",":
            around[-1].cuts.append(place)
        elif around and sign in ("]", ")", "}"):
            cuts = [*around.pop().cuts, place]
            if not _opens_list(text, cuts[0]):
                continue
            row = [cell for before, after in pairwise(cuts) if (cell := _cell(text, before + 1, after)).text]
            if all(cell.text[0] in "[(" for cell in row):
                continue  # It holds the rows.
            if around and _opens_list(text, around[-1].cuts[0]):
                yield row, around[-1]
            elif all(_VALUE.match(cell.text) for cell in row):  # Prose has brackets too.
                yield row, None


def _opens_list(text: str, place: int) -> bool:
    return text[place] != "{" and not _CALL_OR_INDEX.match(text, place)


def _cell(text: str, start: int, end: int) -> Cell:
    written = text[start:end].lstrip()
    start = end - len(written)
    written = written.rstrip()
    return Cell(start, start + len(written), written)


def _without_quotes(cell: Cell) -> Cell:
    """What is masked of a cell. `None` hides nothing, and is too common to be hidden wherever it recurs."""
    if found := _TEXT.fullmatch(cell.text):
        return Cell(cell.start + found.start(2), cell.start + found.end(2), found[2])
    if cell.text == "None":
        return Cell(cell.start, cell.start, "")
    return cell


def _values(row: list[Cell]) -> list[str | bytes | None]:
    """Only what is text or None can be part of a heading, so every other cell is given as bytes."""
    values: list[str | bytes | None] = []
    for cell in row:
        inner = _without_quotes(cell)
        values.append(cell.text.encode(errors="replace") if inner is cell else inner.text)
    return values
