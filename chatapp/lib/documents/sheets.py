"""A workbook's sheets as tables of their values. Only the reading process imports this.

No rule is drawn under the first row. The headings may follow several lines of title or another table, and masking takes
the row above a rule for the headings.
"""

import io
import re
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import partial
from itertools import islice
from typing import Any

from python_calamine import CalamineSheet, CellError, SheetTypeEnum, SheetVisibleEnum, load_workbook

from chatapp.lib.documents.formats import LINE_BREAK, SHEET, ZIP, Reading

VALUES = "[Cells hold their values, without number formats: 12.5% is 0.125.]"
NO_RESULTS = "[Some formulas were saved without their results, so their cells are empty here.]"
MAY_BE_DATES = (
    "[In this file's format, a date before 1900 or a negative time cannot be read, and shows as a time of day.]"
)

# A program that writes a workbook cannot calculate it. A formula whose result is empty text has the type `str`.
_BARE_FORMULA = re.compile(rb'<c (?![^<>]*t="str")[^<>]*><f\b[^<>]*>[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>')
# Some of them save 0 as each result, and ask whoever opens the workbook to calculate it.
_ASKS_TO_CALCULATE = re.compile(rb'fullCalcOnLoad="(?:1|true)"')
_FORMULA_OF_ZERO = re.compile(rb'<c (r="\w+")[^<>]*><f\b[^<>]*>[^<]*(?:</f>)?<v>0</v></c>')
_OTHER_RESULT = re.compile(rb"</f><v>(?!0?</v>)")
_PIECE = 2**22
_COUNTS_FROM_1904 = re.compile(rb"""date1904=["'](?:1|true)""")

Place = tuple[int, int]  # A cell's row, among those that are not empty, and its column.


@dataclass(frozen=True)
class Table:
    title: str
    lines: list[str]  # There is one for each row that is not empty, until there are enough. It starts with any gap.
    rows: int
    size: int  # Characters of the lines, with their ends.
    has_times: bool


def read(data: bytes, enough: int) -> Reading:
    """Long sheets share `enough` characters, so that the first does not crowd out those after it."""
    named = _with_placeholders_named(data)
    workbook = load_workbook(io.BytesIO(named))
    tables = []
    for about in workbook.sheets_metadata:
        if about.typ != SheetTypeEnum.WorkSheet:
            continue
        title = " ".join(about.name.split())
        if about.visible != SheetVisibleEnum.Visible:
            title += " (hidden)"
        sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=False)
        tables.append(_table(title, sheet, enough, partial(_before_day_one, named, about.name)))
    notes = [VALUES, NO_RESULTS] if _has_bare_formulas(data) else [VALUES]
    if any(table.has_times for table in tables) and not _has_part(data, "xl/workbook.xml", "content.xml"):
        notes.append(MAY_BE_DATES)
    room = enough - len("\n\n".join([*notes, *(_written(table, 0) for table in tables)]))
    written, is_partial = {}, False
    for done, (position, table) in enumerate(sorted(enumerate(tables), key=lambda entry: entry[1].size)):
        count = _count_fitting(table.lines, room // (len(tables) - done))
        written[position] = _written(table, count)
        room -= len(written[position]) - len(_written(table, 0))
        is_partial |= count < table.rows
    text = "\n\n".join([*notes, *(written[position] for position in sorted(written))])
    return Reading(text[:enough], is_partial=is_partial or len(text) > enough)


def _table(title: str, sheet: CalamineSheet, enough: int, early: Callable[[int], Iterator[tuple[Place, str]]]) -> Table:
    rows: list[list[str]] = []
    times: set[Place] = set()
    count = 0
    gaps = set()  # These rows follow empty ones, which often part two tables.
    for row in sheet.iter_rows(preserve_errors=True) if sheet.height else []:
        if row.count("") == len(row):
            gaps.add(len(rows))
            continue
        count += 1
        if enough > 0:
            times.update((len(rows), column) for column, value in enumerate(row) if isinstance(value, time))
            rows.append([_cell(value) for value in row])
            enough -= sum(len(cell) + 3 for cell in rows[-1] if cell)
    for (at, column), written in early(len(rows)) if times else []:
        if (at, column) in times:
            rows[at][column] = written
    used = [column for column in range(len(rows[0]) if rows else 0) if any(row[column] for row in rows)]
    lines = ["| " + " | ".join(row[column] for column in used) + " |" for row in rows]
    lines = ["\n" + line if at and at in gaps else line for at, line in enumerate(lines)]
    return Table(title, lines, count, sum(len(line) + 1 for line in lines), bool(times))


def _before_day_one(data: bytes, name: str, count: int) -> Iterator[tuple[Place, str]]:
    """Each negative number in the first rows of a sheet, as a date. calamine keeps only such a date's time of day."""
    if not _has_part(data, "xl/workbook.xml"):
        return
    with zipfile.ZipFile(io.BytesIO(data)) as archive, zipfile.ZipFile(unformatted := io.BytesIO(), "w") as copy:
        from_1904 = _COUNTS_FROM_1904.search(archive.read("xl/workbook.xml"))
        for part in archive.namelist():
            if part != "xl/styles.xml":
                copy.writestr(part, archive.read(part))
    day_zero = datetime(1904, 1, 1) if from_1904 else datetime(1899, 12, 30)
    sheet = load_workbook(io.BytesIO(unformatted.getvalue())).get_sheet_by_name(name, load_merged_cells=False)
    rows: Iterator[list[Any]] = (row for row in sheet.iter_rows(preserve_errors=True) if row.count("") < len(row))
    for at, row in enumerate(islice(rows, count)):
        for column, days in enumerate(row):
            if isinstance(days, float | int) and days < 0:
                yield (at, column), _early_date(day_zero, days)


def _early_date(day_zero: datetime, days: float) -> str:
    if days > -1:
        return _duration(timedelta(days=days))
    try:
        moment = day_zero + timedelta(milliseconds=round(days * 86_400_000))
    except OverflowError:
        return "[unreadable date]"
    return _cell(moment).removesuffix(" 00:00:00")


def _has_part(data: bytes, *names: str) -> bool:
    if not data.startswith(ZIP):
        return False
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return not set(names).isdisjoint(archive.namelist())


def _count_fitting(lines: list[str], room: int) -> int:
    for count, line in enumerate(lines):
        room -= len(line) + 1
        if room < 0:
            return count
    return len(lines)


def _written(table: Table, count: int) -> str:
    lines = [f"{SHEET}{table.title}\n", *table.lines[:count]]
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
    """A spreadsheet shows 15 digits, and so hides the error in 0.1 + 0.2. A whole number keeps all that are sure."""
    rounded = Decimal(f"{value:.15g}")
    if abs(value) >= 2**53:  # Most programs have lost the last digits of such a number by the time they save it.
        return f"{rounded:e} (rounded)"
    if value.is_integer():
        return str(int(value))
    return format(rounded, "f" if abs(rounded.adjusted()) < 21 else "g")


def _duration(value: timedelta) -> str:
    minutes, milliseconds = divmod(round(abs(value) / timedelta(milliseconds=1)), 60_000)
    sign = "-" if value < timedelta(0) else ""
    return f"{sign}{minutes // 60}:{minutes % 60:02}:{milliseconds / 1000:06.3f}".removesuffix(".000")


def _with_placeholders_named(data: bytes) -> bytes:
    """calamine does not tell a formula's 0 from any other, so the workbook gets words in its place."""
    if not data.startswith(ZIP):
        return data
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        names = archive.namelist()
        if "xl/workbook.xml" not in names or not _ASKS_TO_CALCULATE.search(archive.read("xl/workbook.xml")):
            return data
        sheets = {name for name in names if name.startswith("xl/worksheets/")}
        if not any(_FORMULA_OF_ZERO.search(archive.read(name)) for name in sheets):
            return data
        has_results = any(_OTHER_RESULT.search(archive.read(name)) for name in sheets)
        words = b"[0, or not calculated]" if has_results else b"[not calculated]"
        cell = rb'<c \1 t="str"><v>%s</v></c>' % words
        with zipfile.ZipFile(changed := io.BytesIO(), "w") as copy:
            for name in names:
                part = archive.read(name)
                copy.writestr(name, _FORMULA_OF_ZERO.sub(cell, part) if name in sheets else part)
    return changed.getvalue()


def _has_bare_formulas(data: bytes) -> bool:
    """calamine reads such a cell as an empty one. The start of each sheet is enough to tell who wrote the file."""
    if not data.startswith(ZIP):
        return False
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for name in archive.namelist():
            if name.startswith("xl/worksheets/") and _BARE_FORMULA.search(archive.open(name).read(_PIECE)):
                return True
    return False
