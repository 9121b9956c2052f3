"""Many calls' histories from one list of calls in memory, for made-up calls and for trying a rule on the past."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from operator import attrgetter, itemgetter

from chatapp.policy.facts import Earlier
from chatapp.policy.totals import Scope, Sums


@dataclass(frozen=True)
class Entry:
    call: Earlier
    id: Hashable
    requester: Hashable
    endpoint: str
    counts_from: datetime  # its approval
    ages_from: datetime  # when it was sent. It counts until a window has passed since then.


class Timeline:
    """Ask for moments in their order, either way. The work then grows only with the number of calls."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        entries = sorted(entries, key=attrgetter("ages_from"))
        self._by_id = {entry.id: entry for entry in entries}
        self._by_requester: dict[Hashable, list[Entry]] = defaultdict(list)
        self._by_tool: dict[tuple[str, str], list[Entry]] = defaultdict(list)
        for entry in entries:
            self._by_requester[entry.requester].append(entry)
            self._by_tool[entry.endpoint, entry.call.tool].append(entry)
        waits = (entry.ages_from - entry.counts_from for entry in entries)
        self._longest_wait = max(waits, default=timedelta())
        self._windows: dict[tuple[str, str, Scope], _SlidingWindow] = {}

    def recent(self, requester: Hashable, at: datetime, window: timedelta, but: Hashable) -> list[Earlier]:
        entries, when = self._by_requester[requester], attrgetter("ages_from")
        first = bisect_left(entries, at - window, key=when)
        last = bisect_right(entries, at + self._longest_wait, key=when)
        return [entry.call for entry in entries[first:last] if entry.counts_from <= at and entry.id != but]

    def sums(self, endpoint: str, tool: str, scope: Scope, cell: "_Cell", at: datetime, but: Hashable) -> Sums:
        place = (endpoint, tool, scope)
        if place not in self._windows:
            self._windows[place] = _SlidingWindow(self._by_tool[endpoint, tool], scope)
        sums = Sums()
        sums.merge(self._windows[place].move_to(at)[cell])
        own = self._by_id.get(but)
        if not own or own.endpoint != endpoint or cell not in _cells(own, scope):
            return sums
        if own.counts_from <= at <= own.ages_from + scope.window:
            sums.add(scope.amounts_in(own.call.reading(cell[-1])), -1)
        return sums


_Cell = tuple[Hashable, str, bool]  # the requester if the scope is theirs, the key, and whether it is `only_declared`


def _cells(entry: Entry, scope: Scope) -> Iterator[_Cell]:
    for only_declared in (False, True):
        if (key := scope.key_of(entry.call.reading(only_declared))) is not None:
            yield None if scope.is_shared else entry.requester, key, only_declared


class _SlidingWindow:
    def __init__(self, entries: list[Entry], scope: Scope) -> None:
        self._scope = scope
        starts = [(entry.counts_from, 1, entry) for entry in entries]
        ends = [(entry.ages_from + scope.window + timedelta.resolution, -1, entry) for entry in entries]
        self._changes = sorted([*starts, *ends], key=itemgetter(0))
        self._made = 0
        self._sums: dict[_Cell, Sums] = defaultdict(Sums)

    def move_to(self, at: datetime) -> dict[_Cell, Sums]:
        due = bisect_right(self._changes, at, key=itemgetter(0))
        direction = 1 if due > self._made else -1
        for _, sign, entry in self._changes[min(due, self._made) : max(due, self._made)]:
            for cell in _cells(entry, self._scope):
                self._sums[cell].add(self._scope.amounts_in(entry.call.reading(cell[-1])), sign * direction)
        self._made = due
        return self._sums


@dataclass(frozen=True)
class HistoryAt:
    """The `History` of one call."""

    timeline: Timeline
    at: datetime
    requester: Hashable
    endpoints: frozenset[str]
    tool: str
    id: Hashable = None

    def recent(self, window: timedelta) -> list[Earlier]:
        return self.timeline.recent(self.requester, self.at, window, self.id)

    def sums(self, scope: Scope, key: str, only_declared: bool) -> Sums:
        cell, sums = (None if scope.is_shared else self.requester, key, only_declared), Sums()
        for endpoint in self.endpoints:
            sums.merge(self.timeline.sums(endpoint, self.tool, scope, cell, self.at, self.id))
        return sums
