"""Tables in JSON that have a list for each row, as spreadsheets and databases return them."""

import re
from typing import Any

from chatapp.lib.masking.names import Names
from chatapp.lib.masking.spans import MASK


def without_columns(rows: list[Any], given: set[int], names: Names, hidden: list[Any]) -> list[Any]:
    """The columns are those `given` by a heading beside the rows, and those that a row names for the rows below it."""
    columns: set[int] = set()
    clean = []
    for row in rows:
        if not isinstance(row, list):
            clean.append(row)
            continue
        named = columns_under(row, names)
        covered = {column for column in range(len(row)) if column in given or column in columns}
        if not re.search(r"\d{3}", _flat(row)):
            covered -= named  # The heading is repeated.
            columns |= named
        elif not covered:
            columns |= named
        if named == {0} and len(row) == 2 and re.search(r"\d{3}", _flat(row[1:])):
            covered.add(1)  # It is a name with its value.
        hidden += [row[column] for column in covered]
        clean.append([MASK if column in covered else cell for column, cell in enumerate(row)])
    return clean


def _flat(row: list[Any]) -> str:
    return " ".join(str(cell) for cell in row if not isinstance(cell, list | dict))


def columns_under(heading: Any, names: Names) -> set[int]:
    """A heading is a list of names, or of objects that each have a `name`."""
    if not isinstance(heading, list):
        return set()
    columns = set()
    for column, entry in enumerate(heading):
        name = entry.get("name") if isinstance(entry, dict) else entry
        if not isinstance(name, str | None):
            return set()
        if name and names.cover(name) and not re.search(r"[\s:=]\d{3}", name):
            columns.add(column)
    return columns
