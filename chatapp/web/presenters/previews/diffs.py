"""What differs between two texts, line by line."""

import re
from dataclasses import dataclass, field
from difflib import Match, SequenceMatcher
from itertools import accumulate

from django.utils.translation import gettext as _

from chatapp.lib.text import reveal, shared_start

SAME, REMOVED, ADDED = "same", "removed", "added"
SKIPPED = "skipped"  # the same in both, and far from any change
FILE, NOTE = "file", "note"  # what a unified diff says between its lines
SIGNS = {SAME: " ", SKIPPED: " ", REMOVED: "-", ADDED: "+", FILE: "", NOTE: ""}

CONTEXT = 3
OPEN_ROWS = 30
OPEN_CHARACTERS = 6000
MOST_ROWS = 300  # that are drawn one by one; the rest follows as plain text
MOST_STEPS = 300_000  # of the search for lines that stayed


@dataclass
class Run:
    """Lines of one kind that follow each other. Each has its line end."""

    kind: str
    lines: list[str]
    old: int = 0  # the number of the first, in the old text
    new: int = 0


@dataclass
class Row:
    kind: str
    text: str
    old: int | None = None
    new: int | None = None
    marked: str = ""  # where it differs from the line that it replaces; it follows `text`
    tail: str = ""
    remarks: list[str] = field(default_factory=list)
    size: int = 1  # in lines
    is_folded: bool = False


@dataclass
class Diff:
    runs: list[Run]
    line_ends: tuple[str, str] = ("\n", "\n")  # what "\n" stands for in the old text, and in the new one
    is_rough: bool = False  # The search gave up, so a line that stayed may show as removed and added.
    is_partial: bool = False  # The ends of the texts are not known.

    def __post_init__(self) -> None:
        self.removed, self.added = count(self.runs, REMOVED), count(self.runs, ADDED)
        self.rows, rest = self._draw()
        self.rest = reveal("".join(rest))
        folded = self.rows[_count_open(self.rows) :]
        for row in folded:
            row.is_folded = True
        self.folded = len(rest) + sum(row.size for row in folded)  # in lines

    def _draw(self) -> tuple[list[Row], list[str]]:
        """The first rows, and the lines after them with their signs."""
        rows: list[Row] = []
        rest = []
        for at, run in enumerate(self.runs):
            room = MOST_ROWS - len(rows)
            if room and run.kind == SKIPPED:
                text = reveal("".join(run.lines).removesuffix("\n"))
                rows.append(Row(SKIPPED, text, run.old, run.new, size=len(run.lines)))
                continue
            if room:
                others = self._counterparts(at)
                rows += [_row(run, offset, others) for offset in range(min(room, len(run.lines)))]
            rest += [SIGNS[run.kind] + _ended(line) for line in run.lines[room:]]
        return rows, rest

    @property
    def remarks(self) -> list[str]:
        remarks = []
        if self.line_ends == ("\r\n", "\n"):
            remarks.append(_("Every line end changes from Windows (CRLF) to Unix (LF)."))
        if self.line_ends == ("\n", "\r\n"):
            remarks.append(_("Every line end changes from Unix (LF) to Windows (CRLF)."))
        if self.is_rough:
            remarks.append(_("The texts are hard to compare, so a line that stays may show as removed and added."))
        if self.is_partial:
            remarks.append(_("The answers are too long, so only their start was compared. The rest may differ too."))
        return remarks

    def _counterparts(self, at: int) -> list[str]:
        """The lines that those of a run replace one for one, or are replaced by."""
        first = at if self.runs[at].kind == REMOVED else at - 1
        pair = self.runs[first : first + 2]
        if [run.kind for run in pair] != [REMOVED, ADDED] or len(pair[0].lines) != len(pair[1].lines):
            return []
        return pair[1].lines if first == at else pair[0].lines


def count(runs: list[Run], kind: str) -> int:
    return sum(len(run.lines) for run in runs if run.kind == kind)


def split(text: str) -> list[str]:
    """`str.splitlines` would also break at characters that a file takes for text."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def compare(before: str, after: str) -> Diff:
    old_end, new_end = _line_end(before), _line_end(after)
    line_ends = ("\n", "\n")
    if old_end and new_end:
        # A change of every line end is said once. Line by line, it would bury the other changes.
        before, after, line_ends = before.replace(old_end, "\n"), after.replace(new_end, "\n"), (old_end, new_end)
    old, new = split(before), split(after)
    start = shared_start(old, new)
    end = shared_start(old[start:][::-1], new[start:][::-1])
    matcher = _BoundedMatcher(old[start : len(old) - end], new[start : len(new) - end])
    kept = [(start + at_old, start + at_new, size) for at_old, at_new, size in matcher.get_matching_blocks() if size]
    runs, old_at, new_at = [], 0, 0
    for old_start, new_start, size in [(0, 0, start), *kept, (len(old) - end, len(new) - end, end)]:
        runs.append(Run(REMOVED, old[old_at:old_start], old=old_at + 1))
        runs.append(Run(ADDED, new[new_at:new_start], new=new_at + 1))
        old_at, new_at = old_start + size, new_start + size
        lead = CONTEXT if old_start or new_start else 0
        trail = CONTEXT if old_at < len(old) or new_at < len(new) else 0
        runs += _fold(Run(SAME, old[old_start:old_at], old_start + 1, new_start + 1), lead, trail)
    return Diff([run for run in runs if run.lines], line_ends, matcher.gave_up)


class _BoundedMatcher(SequenceMatcher[str]):
    """Finds no more matches once its steps are spent. On lines that repeat, the search can take cubic time."""

    def __init__(self, old: list[str], new: list[str]) -> None:
        super().__init__(None, old, new)
        places: dict[str, list[int]] = vars(self)["b2j"]
        self.costs = [0, *accumulate(1 + len(places.get(line, ())) for line in old)]
        self.steps_left = MOST_STEPS
        self.gave_up = False

    def find_longest_match(self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None) -> Match:
        cost = self.costs[-1 if ahi is None else ahi] - self.costs[alo]
        if cost > self.steps_left:
            self.gave_up = True
            return Match(alo, blo, 0)
        self.steps_left -= cost
        return super().find_longest_match(alo, ahi, blo, bhi)


def _line_end(text: str) -> str:
    """The one kind that it has throughout, or nothing."""
    if "\n" not in text:
        return ""
    if "\r" not in text:
        return "\n"
    return "\r\n" if text.count("\r\n") == text.count("\n") == text.count("\r") else ""


def _fold(run: Run, lead: int, trail: int) -> list[Run]:
    size = len(run.lines)
    if size <= lead + trail + 1:
        return [run]
    parts = [(SAME, 0, lead), (SKIPPED, lead, size - trail), (SAME, size - trail, size)]
    return [Run(kind, run.lines[start:end], run.old + start, run.new + start) for kind, start, end in parts]


def _count_open(rows: list[Row]) -> int:
    """How many show before a click. A few more are not worth one."""
    most = len(rows) if len(rows) <= OPEN_ROWS + CONTEXT else OPEN_ROWS
    lengths = [0 if row.kind == SKIPPED else len(row.text + row.marked + row.tail) for row in rows[:most]]
    return sum(length <= OPEN_CHARACTERS for length in accumulate(lengths))


def _ended(line: str) -> str:
    return line if line.endswith("\n") else f"{line}\n\\ {_('No line break at the end')}\n"


def _bare(line: str) -> str:
    return line[:-2] if line.endswith("\r\n") else line.removesuffix("\n")


def _row(run: Run, offset: int, counterparts: list[str]) -> Row:
    line = run.lines[offset]
    text = _bare(line)
    row = Row(run.kind, reveal(text), run.old + offset if run.old else None, run.new + offset if run.new else None)
    if run.kind not in (REMOVED, ADDED):
        return row
    start, end = len(text.rstrip()), len(text)  # With nothing else to mark, spaces at the end are made visible.
    if counterparts:
        other = _bare(counterparts[offset])
        if text != other and text.split() == other.split():
            row.remarks.append(_("Only spaces differ"))
        lead = shared_start(text, other)
        trail = shared_start(text[lead:][::-1], other[lead:][::-1])
        if text != other and (row.remarks or lead + trail >= min(len(text), len(other)) / 3):
            start, end = lead, len(text) - trail
    marked = text[start:end]
    if row.remarks or marked.isspace():
        marked = re.sub(r"\s", _show_space, marked)
    row.text, row.marked, row.tail = reveal(text[:start]), reveal(marked), reveal(text[end:])
    if line.endswith("\r\n"):
        row.remarks.append(_("Windows line end"))
    elif not line.endswith("\n"):
        row.remarks.append(_("No line break at the end"))
    return row


def _show_space(space: re.Match[str]) -> str:
    return {" ": "·", "\t": "→"}.get(space[0], f"\\u{ord(space[0]):04x}")
