"""Finding the content of XML elements with a masked name, and the cells under a masked heading in HTML tables."""

import html
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from chatapp.lib.masking.names import Names
from chatapp.lib.masking.spans import Span
from chatapp.lib.masking.tables import LONGEST_IN_PROSE, is_sentence

LONGEST_HEADING = 1000  # Characters, with the tags inside it.
MOST_COLUMNS = 20_000  # A spreadsheet has fewer.

_TAG = re.compile(r"<(?P<closes>/?)(?:[\w.-]++:)?(?P<name>[\w.-]++)(?P<rest>[^<>]*+)>")
_COLSPAN = re.compile(r"""(?i)\scolspan=["']?(\d{1,3})""")
_DIGITS = re.compile(r"\d{3}")


def find(text: str, names: Names, hidden: list[Any]) -> Iterator[Span]:
    """Where the values are. Each piece of text inside them is also added to `hidden`."""
    done = 0
    for start, end in sorted([*_elements(text, names), *_cells(text, names)]):
        pieces = [piece.strip() for piece in re.split(r"<[^<>]*+>", text[max(start, done) : end])]
        done = max(done, end)
        if any(pieces):
            hidden += [*pieces, *map(html.unescape, pieces)]
            yield start, end


def _elements(text: str, names: Names) -> Iterator[Span]:
    """One that is never closed is left alone, since instructions write <password> for a gap."""
    opened: dict[str, list[int]] = defaultdict(list)
    for tag in _TAG.finditer(text):
        if not names.cover(tag["name"]) or tag["rest"].endswith("/"):
            continue
        if not tag["closes"]:
            opened[tag["name"]].append(tag.end())
        elif opened[tag["name"]]:
            yield opened[tag["name"]].pop(), tag.start()


@dataclass
class _Cell:
    start: int
    end: int  # This is the end of the text, until a tag ends the cell.
    width: int
    is_heading: bool


def _tables(text: str) -> Iterator[list[list[_Cell]]]:
    """The rows of each table. HTML lets a cell or a row go without its closing tag."""
    opened: list[list[list[_Cell]]] = []
    for tag in _TAG.finditer(text):
        name = tag["name"].lower()
        if name == "table" and not tag["closes"]:
            opened.append([[]])
        elif opened and name in ("table", "tr", "td", "th"):
            row = opened[-1][-1]
            if row:
                row[-1].end = min(row[-1].end, tag.start())
            if name == "table":
                yield opened.pop()
            elif name == "tr":
                opened[-1].append([])
            elif not tag["closes"]:
                width = int(next(iter(_COLSPAN.findall(tag["rest"])), 1))
                row.append(_Cell(tag.end(), len(text), width, name == "th"))
    yield from opened


def _cells(text: str, names: Names) -> Iterator[Span]:
    def words(cell: _Cell) -> str:
        if cell.end - cell.start > LONGEST_HEADING:
            return ""
        return html.unescape(_TAG.sub("", text[cell.start : cell.end]))

    def is_name(cell: _Cell) -> bool:
        name = words(cell)
        return names.cover(name) and (cell.is_heading or len(name.split()) <= LONGEST_IN_PROSE)

    for rows in _tables(text):
        columns = 0  # It has a bit for each masked column.
        is_first = True
        rows = list(filter(None, rows))
        if len(rows) > 1 and all(len(row) == 1 for row in rows) and is_name(rows[0][0]):
            # Above a sentence, the first cell is rather a title in a page's layout, so only numbers are masked.
            is_layout = is_sentence(words(rows[1][0]))
            for (cell,) in rows[1:]:
                if not is_layout or (_DIGITS.search(words(cell)) and not is_sentence(words(cell))):
                    yield cell.start, cell.end
        for row in rows:
            # A lone cell at the top is a title, or part of a page's layout, unless it is just the name.
            is_title = len(row) == 1 and not names.are_all_of(words(row[0]))
            is_heading = (is_first and not is_title) or all(cell.is_heading for cell in row)
            is_first = is_first and len(row) == 1
            is_pair = len(row) == 2 and not row[1].is_heading and is_name(row[0])
            if is_pair and (row[0].is_heading or _DIGITS.search(words(row[1]))):
                yield row[1].start, row[1].end
                continue
            column = 0
            for cell in row:
                if column > MOST_COLUMNS:
                    break
                covered = (2**cell.width - 1) << column
                if is_heading and is_name(cell):
                    columns |= covered
                elif columns & covered and not (is_heading and cell.is_heading):
                    yield cell.start, cell.end
                column += cell.width
