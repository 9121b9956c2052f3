"""Finding the cells under a masked heading in CSV, TSV and Markdown.

Nothing marks the heading of a CSV table, which may follow a title or another table. Where a line could be a heading or
a row, it is taken for both: masking too much is the safe mistake. But under a line that is far more likely to be prose,
code or a row, only numbers are masked, or one word in a message would hide all the rest.

The tables of an Office file come as rows between bars with no rule. Any such row may be a heading, or a line of a form
that has its values beside their names.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any

from chatapp.lib.documents.formats import SHEET
from chatapp.lib.masking.cells import DRAWN_BARS, QUOTED, Cell, Line, lines_of
from chatapp.lib.masking.names import Names
from chatapp.lib.masking.spans import Span

LONGEST_IN_PROSE = 4  # Words of a heading, where the line could as well be a sentence.

_DIGITS = re.compile(r"\d{3}")
_LONG_NUMBER = re.compile(r"\d(?:[ /-]?\d){5}")
_NUMBER = re.compile(r"\d{3}|\A[\W_]*+\d")
_NO_NAME = re.compile(r"\s\d{3}|[:=][^\w:=]*+\w|[{}<>]|\\n")
_CALL = re.compile(r"\w\(")
_SMALL_WORD = re.compile(r"(?<!\S)[a-z]+(?!\S)")
_PROSE_OR_CODE = re.compile(r"\s.*[^\W\d][,.:!?]\Z|\s=\s|\w\(|\A[)}\]]")
# Borders that are drawn with lines are read as those of Markdown. Each sign keeps its place.
_BORDERS = dict.fromkeys(range(0x2500, 0x2571), "-")
# These separate the cells and rows of some tables. In others they are part of a cell.
_SIGNS = f"{DRAWN_BARS}\x01\x1f\x1e"
_AS_SEPARATORS = _BORDERS | str.maketrans(_SIGNS, "|" * len(DRAWN_BARS) + "\t\t\n")
_AS_CONTENT = _BORDERS | str.maketrans(dict.fromkeys(_SIGNS, "_"))
_SIGN, _DELIMITER = re.compile(f"[{_SIGNS}]"), re.compile(r"[|\t,;]")


@dataclass
class _Table:
    delimiter: str  # It is empty if there is one column.
    width: int
    columns: set[int]  # These are the masked ones.
    has_edge: bool  # Its lines begin with a bar.
    is_ruled: bool  # Its heading has a rule under it, so a line without one is no heading.
    may_be_title: bool
    bars: list[int]  # These are the places of its heading's bars, if they are its delimiter.
    has_rows: bool = False
    may_be_phrase: bool = False  # Its heading could be part of a sentence, which its first row will show.
    is_unlikely: bool = False  # Only numbers are masked.


def find(text: str, names: Names, hidden: list[Any]) -> Iterator[Span]:
    """Where the cells are. Their values are also added to `hidden`."""
    for cell in chain.from_iterable(_masked_cells(reading, names) for reading in _readings(text, names)):
        if cell.text:
            hidden.append(cell.text.replace('""', '"').replace("\\|", "|").strip("*`'=\" "))
            yield cell.start, cell.end


def _readings(text: str, names: Names) -> Iterator[str]:
    """The text as each line that may be a heading would have it read."""
    has_signs = {False}
    if _SIGN.search(text):
        lines = filter(names.may_be_in, re.split(r"[\r\n]", text))
        has_signs = {bool(_SIGN.search(line)) for line in lines if _SIGN.search(line) or _DELIMITER.search(line)}
    for has_sign in has_signs or {True}:
        yield text.translate(_AS_SEPARATORS if has_sign else _AS_CONTENT)


def _masked_cells(text: str, names: Names) -> Iterator[Cell]:
    table, above = None, None
    doubtful: set[int] = set()  # These columns have a name in what seems to be a row, so long numbers are masked.
    for line, below in pairwise(chain(lines_of(text), [None])):
        assert line
        if line.is_ruled and (line.follows_gap or not above or "|" not in above.text):
            table, above = _table_under(line, "|", names), line
            doubtful = set()
            yield from _beside_its_name(line, "|", names)
            continue
        if line.follows_gap and line.text.startswith(SHEET):
            table, doubtful = None, set()
        if doubtful and line.has_edge:
            row = enumerate(line.cells("|")[1:])
            yield from (cell for column, cell in row if column in doubtful and _LONG_NUMBER.search(cell.text))
        cells = _row(table, line) if table else []
        under = list(_under(table, cells)) if table and cells else []
        if table and table.may_be_phrase and not table.has_rows and any(is_sentence(cell.text) for cell in under):
            table.is_unlikely = True
        if table and table.is_unlikely:
            under = [cell for cell in under if _DIGITS.search(cell.text) and not is_sentence(cell.text)]
        if table and not table.delimiter and not cells:
            table = None
        new = None
        is_unruled = line.has_edge and not line.is_ruled and not (table and table.is_ruled)
        if names.may_be_in(line.text):
            delimiter = line.likely_delimiter()
            if table and table.delimiter and (len(cells) == table.width or (table.is_ruled and cells)):
                delimiter = table.delimiter
            yield from _beside_its_name(line, delimiter, names)
            yield from _in_quoted_lines(line, names)
            is_row = _is_row(line, delimiter, above, table, under)
            if is_unruled and any(_LONG_NUMBER.search(cell.text) for cell in under):
                is_row = True
            elif is_unruled and any(_is_plain_name(cell.text, names) for cell in line.cells("|")):
                # Beside a long number it is rather the name of a row, and the names of other rows are under it.
                is_row = is_row and any(_LONG_NUMBER.search(cell.text) for cell in _in_form(line, None, names))
            if is_unruled or (line.has_edge and not line.is_ruled and _is_plain_name(line.cells("|")[1].text, names)):
                yield from _in_form(line, below, names)
            if table and table.columns and line.cells_between(table.bars):
                # It lines up with the heading above, so other bars are inside cells, and an edge is a blank cell.
                is_row = is_row or line.bars != table.bars or line.has_edge != table.has_edge
            if not is_row:
                new = _table_under(line, delimiter, names)
                _note_doubts(new, line, above, names)
            elif line.has_edge:
                doubtful |= _table_under(line, "|", names).columns
        if new and new.columns:
            if table and cells and not _was_title(table, new):
                yield from (cell for cell in under if not _is_name(cell.text, names))
                if new.delimiter == table.delimiter and (is_unruled or not line.follows_gap):
                    new.columns, new.has_rows = new.columns | table.columns, True
                    new.is_unlikely = new.is_unlikely and table.is_unlikely
            table = new
        elif table and cells:
            table.has_rows = True
            yield from under
        above = line


def _is_row(line: Line, delimiter: str, above: Line | None, table: _Table | None, under: list[Cell]) -> bool:
    """Whether a line is surely no heading, though a masked name is in it."""
    if table and table.delimiter and not line.follows_gap:
        if not delimiter or (table.is_ruled and delimiter == "|" and not line.is_ruled):
            return True
        if any(_DIGITS.search(cell.text) for cell in under):
            return True
        if under and not _filled(under) and delimiter == table.delimiter and table.has_rows:
            return True
    if not above or line.follows_gap or not delimiter or above.is_spaced(delimiter) != line.is_spaced(delimiter):
        return False
    cells, cells_above = line.cells(delimiter), above.cells(delimiter)
    return len(cells) == len(cells_above) and _filled(cells_above) > 1 and _has_number(cells)


def _note_doubts(table: _Table, heading: Line, above: Line | None, names: Names) -> None:
    """Note what speaks against this line being a heading."""
    if heading.is_ruled or table.delimiter == "|":
        return
    cells = [cell.text for cell in heading.cells(table.delimiter)]
    named = [text for text in cells if _is_name(text, names)]
    is_phrase = not table.delimiter or heading.is_spaced(table.delimiter)
    is_indented = heading.text.startswith("  ")
    table.may_be_phrase = is_phrase and not any(map(names.are_all_of, named))
    is_code = (
        any(text.count("(") != text.count(")") for text in cells)
        or (is_phrase and any(map(_CALL.search, named)))
        or (is_indented and (table.may_be_phrase or heading.text.endswith(",")))
    )
    may_be_row = above is not None and not heading.follows_gap and len(above.cells(table.delimiter)) == len(cells)
    table.is_unlikely = is_code or ((is_phrase or may_be_row) and not any(map(names.are_words_of, named)))


def is_sentence(text: str) -> bool:
    return len(_SMALL_WORD.findall(text)) > 1 or _PROSE_OR_CODE.search(text[-200:]) is not None


def _was_title(table: _Table, new: _Table) -> bool:
    return not table.has_rows and not new.may_be_title and (table.may_be_title or table.width != new.width)


def _table_under(line: Line, delimiter: str, names: Names) -> _Table:
    """The table that this line heads, if it is a heading."""
    cells = line.cells(delimiter)
    if line.has_edge and delimiter == "|":
        cells = cells[1:]
        if len(cells) > 1 and not cells[-1].text:
            cells.pop()
    headings = [cell.text for cell in cells]
    may_be_prose = not delimiter or (line.is_spaced(delimiter) and not line.has_edge)
    if may_be_prose:
        headings = ["" if _is_prose(heading) else heading for heading in headings]
    elif headings:
        headings[0] = headings[0].rpartition(": ")[2]  # Words such as "Result: " may lead up to it.
    columns = {column for column, heading in enumerate(headings) if _is_name(heading, names)}
    if line.is_ruled:
        columns |= {column for column, cell in enumerate(cells) if cell.text and names.cover(cell.text)}
    may_be_title = not line.is_ruled and (may_be_prose or _filled(cells) == 1)
    # A converter draws its rule under a sheet's first row, also when that is a title and the headings follow.
    titles = [heading for heading in headings if heading and not heading.startswith("Unnamed: ")]
    is_ruled = line.is_ruled and (bool(columns) or len(titles) > 1 or len(cells) == 1)
    bars = line.bars if delimiter == "|" and " | " in line.text else []
    return _Table(delimiter, len(cells), columns, line.has_edge, is_ruled, may_be_title, bars)


def _is_name(text: str, names: Names) -> bool:
    return bool(text) and names.cover(text) and not _NO_NAME.search(text)


def _is_prose(text: str) -> bool:
    words = len(text.split())
    return words > LONGEST_IN_PROSE or text.startswith("#") or text.endswith(":") or (words > 2 and text[-1] in ".!?")


def _has_number(cells: list[Cell]) -> bool:
    return any(_NUMBER.search(cell.text) for cell in cells)


def _filled(cells: list[Cell]) -> int:
    return sum(bool(cell.text) for cell in cells)


def _row(table: _Table, line: Line) -> list[Cell]:
    """The line's cells, or none if it is no row of this table."""
    cells = line.cells_between(table.bars) or line.cells(table.delimiter)
    if not table.delimiter:
        if line.follows_gap and len(re.findall(r"[^\W\d]+", line.text)) > 2:
            return []
        is_apart = line.follows_gap or line.likely_delimiter()
        return [] if is_apart and not _has_number(cells) else cells
    if len(cells) == 1 and (line.follows_gap or not _DIGITS.search(line.text)):
        return []
    if table.delimiter == "|" and line.has_edge and (table.has_edge or len(cells) > table.width):
        cells = cells[1:]
        if len(cells) > table.width and not cells[-1].text:
            cells.pop()
    if line.follows_gap and len(cells) != table.width and not _has_number(cells):
        return []
    return cells


def _under(table: _Table, cells: list[Cell]) -> Iterator[Cell]:
    """A delimiter that was not quoted pushes the later cells to the right, so a number in their way is masked too."""
    extra, last_masked = len(cells) - table.width, -len(cells)
    for column, cell in enumerate(cells):
        if column in table.columns:
            last_masked = column
            yield cell
        elif column - last_masked <= extra and _DIGITS.search(cell.text):
            yield cell


def _beside_its_name(line: Line, delimiter: str, names: Names) -> Iterator[Cell]:
    """A table of two columns may have a name and its number in each row. So may a form, with more in a row."""
    cells = line.cells(delimiter)
    if line.has_edge:
        cells = [cell for cell in cells[1:] if cell.text]
    if len(cells) == 2 and _is_name(cells[0].text, names) and _DIGITS.search(cells[1].text):
        yield cells[1]
    elif delimiter != "|" and not re.search(r"[\[(]", line.text):  # Rows in brackets may share one line.
        is_named = False
        for cell in cells:
            if is_named and _LONG_NUMBER.search(cell.text):
                yield cell
            else:
                is_named = _is_plain_name(cell.text, names)


def _in_form(line: Line, below: Line | None, names: Names) -> Iterator[Cell]:
    """The cell after a name and the numbers after that, or the whole row if it begins with the name.

    A long number under the name shows that the line is a heading. Then only long numbers are masked.
    """
    cells = {column: cell for column, cell in enumerate(line.cells("|")) if cell.text}
    named = {column for column, cell in cells.items() if _is_plain_name(cell.text, names)}
    if not named:
        return
    next_row = below.cells("|") if below and not below.follows_gap else []
    under = [cell.text for column, cell in enumerate(next_row) if column in named]
    is_heading = any(map(_LONG_NUMBER.search, under))
    first = min(named)
    names_the_row = first == min(cells)
    for before, column in pairwise(cells):
        cell = cells[column]
        is_value = names_the_row or before in named or _DIGITS.search(cell.text)
        if column > first and (_LONG_NUMBER.search(cell.text) if is_heading else is_value):
            yield cell


def _is_plain_name(text: str, names: Names) -> bool:
    """With card*, this holds for "Card number", but not for "Cardiff" or a sentence."""
    if not _is_name(text, names):
        return False
    return names.are_all_of(text) or (len(text.split()) <= LONGEST_IN_PROSE and names.are_words_of(text))


def _in_quoted_lines(line: Line, names: Names) -> Iterator[Cell]:
    """A whole table may stand between two quotation marks. With those blanked out, its lines are read one by one."""
    for quoted in re.finditer(QUOTED, line.text):
        if "\n" in quoted[0] and names.may_be_in(quoted[0]):
            shift = line.start + quoted.start()
            for cell in _masked_cells(quoted[0].replace('"', " "), names):
                if _DIGITS.search(cell.text):
                    yield Cell(cell.start + shift, cell.end + shift, cell.text)
