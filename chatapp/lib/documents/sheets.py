"""A workbook's sheets as tables of their values. Only the reading process imports this.

No rule is drawn under the first row. The headings may follow several lines of title or another table, and masking takes
the row above a rule for the headings.
"""

import io
import re
import zipfile
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal

from python_calamine import CalamineSheet, CellError, SheetTypeEnum, SheetVisibleEnum, load_workbook

from chatapp.lib.documents.formats import LINE_BREAK, ZIP, Reading

VALUES = "[Cells hold their values, without number formats: 12.5% is 0.125.]"
NO_RESULTS = "[Some formulas were saved without their results, so their cells are empty here.]"

# A program that writes a workbook cannot calculate it. A formula whose result is empty text has the type `str`.
_BARE_FORMULA = re.compile(rb'<c (?![^<>]*t="str")[^<>]*><f\b[^<>]*>[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>')
_PIECE = 2**22


@dataclass(frozen=True)
class Table:
    title: str
    lines: list[str]  # There is one for each row that is not empty, until there are enough.
    rows: int

    @property
    def size(self) -> int:
        return sum(len(line) + 1 for line in self.lines)


def read(data: bytes, enough: int) -> Reading:
    """Long sheets share `enough` characters, so that the first does not crowd out those after it."""
    workbook = load_workbook(io.BytesIO(data))
    tables = []
    for about in workbook.sheets_metadata:
        if about.typ != SheetTypeEnum.WorkSheet:
            continue
        title = " ".join(about.name.split())
        if about.visible != SheetVisibleEnum.Visible:
            title += " (hidden)"
        tables.append(_table(title, workbook.get_sheet_by_name(about.name, load_merged_cells=False), enough))
    notes = [VALUES, NO_RESULTS] if _has_bare_formulas(data) else [VALUES]
    room = enough - len("\n\n".join([*notes, *(_written(table, 0) for table in tables)]))
    written, is_partial = {}, False
    for done, (position, table) in enumerate(sorted(enumerate(tables), key=lambda entry: entry[1].size)):
        count = _count_fitting(table.lines, room // (len(tables) - done))
        written[position] = _written(table, count)
        room -= len(written[position]) - len(_written(table, 0))
        is_partial |= count < table.rows
    text = "\n\n".join([*notes, *(written[position] for position in sorted(written))])
    return Reading(text[:enough], is_partial=is_partial or len(text) > enough)


def _table(title: str, sheet: CalamineSheet, enough: int) -> Table:
    rows: list[list[str]] = []
    count = 0
    for row in sheet.iter_rows(preserve_errors=True) if sheet.height else []:
        if row.count("") == len(row):
            continue
        count += 1
        if enough > 0:
            rows.append([_cell(value) for value in row])
            enough -= sum(len(cell) + 3 for cell in rows[-1] if cell)
    used = [column for column in range(len(rows[0]) if rows else 0) if any(row[column] for row in rows)]
    lines = ["| " + " | ".join(row[column] for column in used) + " |" for row in rows]
    return Table(title, lines, count)


def _count_fitting(lines: list[str], room: int) -> int:
    for count, line in enumerate(lines):
        room -= len(line) + 1
        if room < 0:
            return count
    return len(lines)


def _written(table: Table, count: int) -> str:
    lines = [f"## {table.title}\n", *table.lines[:count]]
    if not table.rows:
        lines.append("[This sheet is empty.]")
    elif count < table.rows:
        lines.append(f"\n[{table.rows - count:,} more rows were left out]")
    return "\n".join(lines)


def _cell(value: object) -> str:
    match value:
        case bool():
            return str(value).upper()
        case float():
            return _number(value)
        case datetime() | time():
            written = value.isoformat(timespec="milliseconds" if value.microsecond else "seconds")
            return written.replace("T", " ")
        case date():
            return value.isoformat()
        case timedelta():
            return _duration(value)
        case CellError():
            return value.value
    return re.sub(r"\r\n?|\n", LINE_BREAK, str(value).strip()).replace("|", "\\|")


def _number(value: float) -> str:
    """A spreadsheet shows 15 digits, and so hides the error in 0.1 + 0.2. A whole number keeps all of its own."""
    if value.is_integer() and abs(value) <= 2**53:
        return str(int(value))
    rounded = Decimal(f"{value:.15g}")
    return format(rounded, "f" if abs(rounded.adjusted()) < 21 else "g")


def _duration(value: timedelta) -> str:
    minutes, milliseconds = divmod(round(abs(value) / timedelta(milliseconds=1)), 60_000)
    sign = "-" if value < timedelta(0) else ""
    return f"{sign}{minutes // 60}:{minutes % 60:02}:{milliseconds / 1000:06.3f}".removesuffix(".000")


def _has_bare_formulas(data: bytes) -> bool:
    """calamine reads such a cell as an empty one. The start of each sheet is enough to tell who wrote the file."""
    if not data.startswith(ZIP):
        return False
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for name in archive.namelist():
            if name.startswith("xl/worksheets/") and _BARE_FORMULA.search(archive.open(name).read(_PIECE)):
                return True
    return False
