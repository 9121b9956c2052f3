"""Tables that have a list for each row, as spreadsheets and databases return them."""

import re
from typing import Any

from chatapp.lib.masking.names import Names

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
