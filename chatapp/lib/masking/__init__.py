"""Hiding the values of fields by their names, in time that grows in step with the data."""

import json
import re
from collections.abc import Iterable
from typing import Any

from chatapp.lib.masking import aligned, echoes, embedded, labels, lists, markup, tables
from chatapp.lib.masking.names import Names
from chatapp.lib.masking.spans import MASK, masked

__all__ = ["MASK", "Masker"]

DEEPEST = 64  # What lies deeper is masked whole.


class Masker:
    def __init__(self, names: Iterable[str]) -> None:
        self._names = Names(names)

    @property
    def has_names(self) -> bool:
        return bool(self._names)

    def covers(self, name: str) -> bool:
        return self._names.cover(name)

    def encoding_to_mask(self, data: bytes, text: str, encodings: Iterable[str]) -> str:
        """The encoding, if there is one, in which `data` shows masked names that its reading as `text` has garbled."""
        if self._names.are_ascii:
            return ""
        best, seen = "", {name for name in self._names.seen_in(text) if not name.isascii()}
        cells = b"\n".join(cell for cell in dict.fromkeys(re.split(rb"[,;\t\r\n]", data)) if not cell.isascii())
        for encoding in encodings:
            shown = {name for name in self._names.seen_in(cells.decode(encoding, "replace")) if not name.isascii()}
            if shown > seen:
                best, seen = encoding, shown
        return best

    def data(self, value: Any) -> Any:
        """At any depth: in objects, in text that is JSON, after "name:", in a table's column, and where it recurs."""
        return self.together([value])[0]

    def together(self, values: list[Any]) -> list[Any]:
        """What is masked in one of them is hidden in the others too."""
        if not self._names:
            return values
        hidden: list[Any] = []
        return list(echoes.hide([self._by_name(value, hidden, 0) for value in values], hidden))

    def _by_name(self, value: Any, hidden: list[Any], depth: int) -> Any:
        if depth > DEEPEST:
            hidden.append(value)
            return MASK
        if isinstance(value, dict):
            return self._in_object(value, hidden, depth)
        if isinstance(value, list):
            return self._in_list(value, {}, hidden, depth)
        if isinstance(value, str):
            return self._in_text(value, hidden, depth)
        return value

    def _in_object(self, value: dict[str, Any], hidden: list[Any], depth: int) -> dict[str, Any]:
        headings = [lists.columns_under(entry, self._names) for entry in value.values()]
        columns = {column: name for heading in headings for column, name in heading.items()}
        clean: dict[str, Any] = {}
        for name, entry in value.items():
            if self.covers(name):
                hidden.append(entry)
                clean[name] = MASK
            elif isinstance(entry, list):
                clean[name] = self._in_list(entry, columns, hidden, depth + 1)
            else:
                clean[name] = self._by_name(entry, hidden, depth + 1)
        return clean

    def _in_list(self, rows: list[Any], columns: lists.Heading, hidden: list[Any], depth: int) -> list[Any]:
        table, clean = lists.Table(columns, self._names), []
        for row in rows:
            if isinstance(row, list):
                covered = table.masked_in(row)
                hidden += [row[column] for column in covered]
                row = [MASK if column in covered else cell for column, cell in enumerate(row)]
            clean.append(self._by_name(row, hidden, depth + 1))
        return clean

    def _in_text(self, text: str, hidden: list[Any], depth: int) -> str:
        parsed = embedded.parsed(text)
        if parsed is not None:
            clean = self._by_name(parsed, hidden, depth + 1)
            return text if clean == parsed else json.dumps(clean, ensure_ascii=False)
        text = embedded.with_strings_changed(text, lambda inner: self._by_name(inner, hidden, depth + 1))
        if not self._names.may_be_in(text):
            return text
        finders = (labels.find, tables.find, aligned.find, lists.find, markup.find)
        return masked(text, [span for find in finders for span in find(text, self._names, hidden)])
