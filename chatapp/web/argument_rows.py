"""A call's arguments, as a labelled list."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from django.utils.text import Truncator
from django.utils.translation import gettext as _

from chatapp.lib import pretty
from chatapp.lib.text import humanize, reveal
from chatapp.servers.undeclared import Marks, without

FOLD_AFTER = 400
ONE_LINE = 40
MOST_PLACES = 20


@dataclass
class Argument:
    key: str
    name: str
    label: str
    value: str
    is_literal: bool
    is_key: bool = False  # a rule's condition names it
    before: str = ""  # what the model proposed, if a person changed it
    is_undeclared: bool = False  # the tool takes more than it names, and this is such a one
    undeclared_inside: list[str] = field(default_factory=list)  # the place of each such name within the value

    @property
    def undeclared_places(self) -> str:
        shown, more = self.undeclared_inside[:MOST_PLACES], len(self.undeclared_inside) - MOST_PLACES
        if more > 0:
            shown.append(_("and %(more)s more") % {"more": f"{more:,}"})
        return ", ".join(shown)

    @property
    def is_long(self) -> bool:
        return len(self.value) > FOLD_AFTER or self.value.count("\n") > 8

    @property
    def opening(self) -> str:
        return "\n".join(self.value[:FOLD_AFTER].split("\n")[:8])


def _argument(name: str, label: str, value: Any) -> Argument:
    # Text that could pass for a number, or hide its edges, keeps its quotes.
    is_plain = (
        isinstance(value, str) and value == value.strip() and not re.fullmatch(r"[-+\d.eE]*|true|false|null", value)
    )
    text = value if is_plain else json.dumps(value, ensure_ascii=False)
    if not is_plain and len(text) > ONE_LINE:
        text = pretty.dumps(value)
    return Argument(name, reveal(name), reveal(label), reveal(text), isinstance(value, list | dict))


def rows_of(given: dict[str, Any], marks: Marks | None = None) -> list[Argument]:
    """`marks` are those of the call's undeclared names."""
    marks = marks or {}
    labels = {name: humanize(name) for name in given}
    if len(set(labels.values())) < len(labels):
        labels = {name: name for name in given}
    rows = [_argument(name, labels[name], value) for name, value in given.items()]
    for row in rows:
        row.is_undeclared = marks.get(row.key) is True
        row.undeclared_inside = list(_places(given[row.key], marks.get(row.key), ""))
    return rows


def _places(value: Any, marks: Any, outer: str) -> Iterator[str]:
    """It follows the value, so that no name is shown from inside one that was masked."""
    if not isinstance(marks, dict) or not isinstance(value, dict | list):
        return
    for key, entry in value.items() if isinstance(value, dict) else enumerate(value):
        if mark := marks.get(str(key)):
            place = outer + reveal(Truncator(str(key)).chars(60))
            if mark is True:
                yield place
            yield from _places(entry, mark, f"{place}.")


def summarize(arguments: dict[str, Any], marks: Marks | None = None) -> str:
    """For lists only, which have no room to mark an undeclared name. Whoever decides sees all of the arguments."""
    rows = rows_of(without(arguments, marks or {}))
    parts = (f"{row.label.removesuffix(' ID').lower()} {row.value[:80]}" for row in rows[:6])
    return Truncator(", ".join(parts)).chars(80)
