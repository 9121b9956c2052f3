"""A call's arguments as a labelled list, and what edits have changed in them."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from django.utils.text import Truncator
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from chatapp.calls.models import Call
from chatapp.lib import pretty
from chatapp.lib.text import humanize, needs_quotes, reveal
from chatapp.servers.schemas.undeclared import Marks, without

FOLD_AFTER = 400
ONE_LINE = 40
MOST_PLACES = 20
MOST_PARTS = 60


@dataclass
class Argument:
    key: str
    name: str
    label: str
    value: str
    is_literal: bool
    remark: str = ""  # what cannot be seen in text of several lines
    parts: list["Argument"] = field(default_factory=list)  # of a list or an object that holds such text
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
    def with_remark(self) -> str:
        return f"{self.value} ({self.remark})" if self.remark else self.value

    @property
    def is_long(self) -> bool:
        return len(self.value) > FOLD_AFTER or self.value.count("\n") > 8

    @property
    def opening(self) -> str:
        return "\n".join(self.value[:FOLD_AFTER].split("\n")[:8])


def _has_lines(value: Any) -> bool:
    return isinstance(value, str) and "\n" in value and not value.isspace()


def _count_spaces(spaces: str) -> str:
    counts = Counter(spaces)
    words = {
        "\n": ngettext("%(count)s line break", "%(count)s line breaks", counts["\n"]),
        " ": ngettext("%(count)s space", "%(count)s spaces", counts[" "]),
        "\t": ngettext("%(count)s tab", "%(count)s tabs", counts["\t"]),
    }
    return ", ".join(
        words.get(space, f"%(count)s U+{ord(space):04X}") % {"count": count} for space, count in counts.items()
    )


def _lines(name: str, label: str, text: str) -> Argument:
    """Quoted, a file would be one line of escapes. So it is shown as it reads, and what that hides is said."""
    remarks = []
    if text.count("\r\n") == text.count("\n"):
        text = text.replace("\r\n", "\n")
        remarks.append(_("Has Windows line ends."))
    if start := text.removesuffix(text.lstrip()):
        remarks.append(_("Starts with %(spaces)s.") % {"spaces": _count_spaces(start)})
    if end := text.removeprefix(text.rstrip()):
        remarks.append(_("Ends with %(spaces)s.") % {"spaces": _count_spaces(end)})
    return Argument(name, reveal(name), reveal(label), reveal(text), is_literal=False, remark=" ".join(remarks))


def _leaves(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, Any]]:
    """Each value that holds no other, with its place. Entries of a list count from 1."""
    if not value or not isinstance(value, dict | list):
        yield " / ".join(path), value
    elif isinstance(value, list):
        for number, entry in enumerate(value, 1):
            yield from _leaves(entry, (*path, f"#{number}"))
    else:
        for key, entry in value.items():
            # An odd name keeps its quotes, so that it cannot pass for a place.
            shown = key if re.fullmatch(r"[\w.-]+", key) else json.dumps(key, ensure_ascii=False)
            yield from _leaves(entry, (*path, shown))


def _split(value: Any) -> list[Argument]:
    """A list or an object as a row for each value in it, if JSON would show one of them as a line of escapes."""
    if not isinstance(value, dict | list):
        return []
    leaves = list(islice(_leaves(value), MOST_PARTS + 1))
    if len(leaves) > MOST_PARTS or not any(_has_lines(leaf) for _place, leaf in leaves):
        return []
    return [_argument(place, place, leaf) for place, leaf in leaves]


def _argument(name: str, label: str, value: Any) -> Argument:
    if _has_lines(value):
        return _lines(name, label, value)
    is_plain = isinstance(value, str) and not needs_quotes(value)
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
        row.parts = _split(given[row.key])
        row.is_undeclared = marks.get(row.key) is True
        row.undeclared_inside = list(_places(given[row.key], marks.get(row.key), ""))
    return rows


def mark_edits(rows: list[Argument], earlier: dict[str, Any]) -> None:
    before = {row.key: row.with_remark for row in rows_of(earlier)}
    for row in rows:
        if before.get(row.key) != row.with_remark:
            row.before = before.get(row.key, _("not given"))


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


@dataclass(frozen=True)
class MissedEdits:
    """What others did to a call's arguments while a reviewer had them open for editing."""

    call: Call
    seen: dict[str, Any]  # the arguments that the reviewer started from
    editors: list[str]  # none, if only its preview has changed

    @classmethod
    def since(cls, call: Call, revision: int) -> "MissedEdits | None":
        if not 1 <= revision < call.revision:
            return None
        edits = list(call.decisions.filter(is_edit=True))
        # A revision that came from a changed preview has the arguments of the one before.
        earlier = [json.loads(vote.arguments_json) for vote in edits if vote.revision <= revision]
        editors = [vote.username for vote in edits if vote.revision > revision]
        return cls(call, earlier[-1] if earlier else call.proposed, list(dict.fromkeys(editors)))

    @property
    def arguments(self) -> list[Argument]:
        """Those that they changed or added."""
        rows = rows_of(self.call.arguments)
        mark_edits(rows, self.seen)
        return [row for row in rows if row.before]

    @property
    def removed(self) -> list[Argument]:
        kept = self.call.arguments
        return [row for row in rows_of(self.seen) if row.key not in kept]

    def merge(self, typed: dict[str, Any]) -> dict[str, Any]:
        """The present arguments, with the reviewer's own changes on top. One that they took out is a blank field."""
        return _merge(self.seen, typed, self.call.arguments)


def _merge(seen: dict[str, Any], typed: dict[str, Any], present: dict[str, Any]) -> dict[str, Any]:
    merged = dict(present)
    for name in seen | typed:
        was, mine, theirs = seen.get(name), typed.get(name), present.get(name)
        if repr(mine) == repr(was):  # Python takes 1 and True for equal.
            continue
        if isinstance(was, dict) and isinstance(mine, dict) and isinstance(theirs, dict):
            inner = _merge(was, mine, theirs)
            merged[name] = {key: value for key, value in inner.items() if key in mine or key not in was}
        else:
            merged[name] = mine
    return merged
