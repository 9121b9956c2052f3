"""An answer as a number, a labelled list or a table, if it reads as one."""

import json
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.utils.translation import gettext as _

from chatapp.lib.exact_json import Rounded, read_float, read_object
from chatapp.lib.text import humanize, reveal
from chatapp.web.presenters.argument_rows import Argument, rows_of

DEEPEST = 20
MOST_FIELDS = 100
MOST_COLUMNS = 30
MOST_CELLS = 600  # that are drawn; the other rows are left to the exact text
OPEN_ROWS = 10

_NAME, _DIGITS = r"(?P<name>[\w()*]{1,40})", r"(?P<digits>0|[1-9][0-9]{0,17})"
# One row of one column, as SQL servers write it when they do not send a JSON object.
_ONE_NUMBER = [
    re.compile(pattern)
    for pattern in (
        rf"(?P<name>){_DIGITS}",
        rf"1\. row\n{_NAME}: {_DIGITS}\n\nResult: 1 rows?",
        rf"\[\{{'{_NAME}': {_DIGITS}\}}\]",
        rf"\[\((?P<name>){_DIGITS},\)\]",
        rf"\[\[(?P<name>){_DIGITS}\]\]",
        rf"(?P<name>(?i:count|rows)[\w()*]{{0,20}})\r?\n{_DIGITS}",
        rf"\| *{_NAME} *\|\n\|[-: ]+\|\n\| *{_DIGITS} *\|",
    )
]


@dataclass
class Number:
    name: str
    digits: str

    @property
    def is_count(self) -> bool:
        return bool(re.search(r"(?i)(?<![a-z])(count|rows)(?![a-z])", self.name))

    @property
    def label(self) -> str:
        if re.fullmatch(r"(?i)count(_star)?(\(\*?\))?", self.name):
            return _("Count")
        return reveal(humanize(self.name))

    @property
    def value(self) -> str:
        """An id or a year would look wrong with separators."""
        return f"{int(self.digits):,}" if self.is_count else self.digits


@dataclass
class Fields:
    values: dict[str, Any]
    title: str = ""

    @cached_property
    def rows(self) -> list[Argument]:
        return rows_of(self.values)

    @property
    def folded(self) -> int:
        return _count_folded(len(self.values))


@dataclass
class Table:
    records: list[dict[str, Any]]
    names: list[str]
    title: str = ""

    @property
    def columns(self) -> list[Argument]:
        return rows_of(dict.fromkeys(self.names))

    @cached_property
    def rows(self) -> list[list[Argument | None]]:
        drawn = [rows_of(record) for record in self.records[: MOST_CELLS // len(self.names)]]
        by_name = [{cell.key: cell for cell in cells} for cells in drawn]
        return [[cells.get(name) for name in self.names] for cells in by_name]

    @property
    def folded(self) -> int:
        return _count_folded(len(self.rows))

    @property
    def left_out(self) -> int:
        return len(self.records) - len(self.rows)


def _count_folded(rows: int) -> int:
    return rows - OPEN_ROWS if rows > OPEN_ROWS + 2 else 0


def read(text: str) -> Number | Fields | Table | None:
    for pattern in _ONE_NUMBER:
        if found := pattern.fullmatch(text.strip()):
            return Number(found["name"], found["digits"])
    value, title = _parse(text), ""
    if isinstance(value, dict) and len(value) == 1:
        [(name, inner)] = value.items()
        if inner and (isinstance(inner, dict) or _is_records(inner)):
            value, title = inner, reveal(humanize(name))
    record = value[0] if _is_records(value) and len(value) == 1 else value
    if isinstance(record, dict) and len(record) == 1:
        [(name, inner)] = record.items()
        # Drivers for JavaScript give a count as a string.
        if isinstance(inner, int | str) and re.fullmatch(_DIGITS, str(inner)) and Number(name, "").is_count:
            return Number(name, str(inner))
    if isinstance(value, dict) and 0 < len(value) <= MOST_FIELDS:
        return Fields(value, title)
    if _is_records(value):
        names = list(dict.fromkeys(name for record in value for name in record))
        if 0 < len(names) <= MOST_COLUMNS:
            return Table(value, names, title)
    return None


def _is_records(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(entry, dict) for entry in value)


def _parse(text: str) -> Any:
    """Several values in a row are a list, sent as one block for each entry. None if anything would be lost."""
    decoder = json.JSONDecoder(parse_float=_exact, object_pairs_hook=read_object)
    values, at, gap = [], 0, re.compile(r"[ \t\r\n]*")
    text = text.strip()
    try:
        while at < len(text):
            value, at = decoder.raw_decode(text, at)
            values.append(value)
            if spaces := gap.match(text, at):
                at = spaces.end()
    except (ValueError, RecursionError):
        return None
    level = values
    for _depth in range(DEEPEST):
        lists = [each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list)]
        level = [entry for entries in lists for entry in entries]
    if level:
        return None
    return values[0] if len(values) == 1 else values


def _exact(digits: str) -> float:
    number = read_float(digits)
    if isinstance(number, Rounded):
        raise ValueError(digits)
    return number
