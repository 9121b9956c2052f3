"""Some hours of some days of the week, which the editor offers without CEL."""

import json
import re
from dataclasses import dataclass
from datetime import time

from django.utils.dates import WEEKDAYS
from django.utils.text import get_text_list
from django.utils.translation import gettext as _

from chatapp.policy.editor.spelling import TEXT, literal

WEEK = tuple(range(7))  # from Monday, as in Python. CEL starts at Sunday.
MIDNIGHT = time()

_DAYS = rf"now\.getDayOfWeek\({TEXT}\) in \[([0-6](?:, [0-6])*)\]"
_CLOCK = rf"now\.getHours\({TEXT}\)( \* 100 \+ now\.getMinutes\({TEXT}\))? (>=|<) ([0-9]{{1,4}})"
_SHAPE = re.compile(rf"!?\(?(?:{_DAYS}|{_CLOCK})(?: (?:&&|\|\|) (?:{_DAYS}|{_CLOCK}))*\)?")


@dataclass(frozen=True)
class Hours:
    """From `start` until just before `end`. Hours that run past midnight belong to the day on which they start."""

    zone: str
    days: tuple[int, ...] = WEEK
    start: time = MIDNIGHT
    end: time = MIDNIGHT
    is_inside: bool = True

    @classmethod
    def read_start(cls, source: str) -> "Hours | None":
        """The hours with whose `source` this begins. Raises ValueError for a text or a time that cannot be one."""
        if not (found := _SHAPE.match(source)):
            return None
        written = found[0]
        days = WEEK
        if listed := re.search(_DAYS, written):
            days = tuple(sorted({(int(day) - 1) % 7 for day in listed[1].split(",")}))
        limits = {">=": MIDNIGHT, "<": MIDNIGHT}
        for has_minutes, sign, number in re.findall(_CLOCK, written):
            limits[sign] = time(int(number) // 100, int(number) % 100) if has_minutes else time(int(number))
        zone = json.loads(re.findall(TEXT, written)[0])
        hours = cls(zone, days, limits[">="], limits["<"], not written.startswith("!"))
        return hours if hours.source == written else None

    @property
    def is_overnight(self) -> bool:
        return MIDNIGHT < self.end <= self.start

    @property
    def source(self) -> str:
        on_days, after, before = self._on(self.days), self._clock(">=", self.start), self._clock("<", self.end)
        if self.is_overnight:
            test = f"{_all(on_days, after)} || {_all(self._on(tuple(day + 1 for day in self.days)), before)}"
        else:
            test = _all(on_days, after, before)
        if not self.is_inside:
            return f"!({test})"
        return f"({test})" if self.is_overnight else test

    def _on(self, days: tuple[int, ...]) -> str:
        if len(days) == len(WEEK):
            return ""
        return f"now.getDayOfWeek({literal(self.zone)}) in {[(day + 1) % 7 for day in days]}"

    def _clock(self, sign: str, limit: time) -> str:
        if limit == MIDNIGHT:
            return ""
        zone = literal(self.zone)
        if limit.minute:
            return f"now.getHours({zone}) * 100 + now.getMinutes({zone}) {sign} {limit.hour * 100 + limit.minute}"
        return f"now.getHours({zone}) {sign} {limit.hour}"

    def __str__(self) -> str:
        span = []
        if self.days != WEEK:
            span.append(self._days_in_words)
        if (self.start, self.end) != (MIDNIGHT, MIDNIGHT):
            words = _("%(start)s to %(end)s the next day") if self.is_overnight else _("%(start)s to %(end)s")
            end = "24:00" if self.end == MIDNIGHT else f"{self.end:%H:%M}"
            span.append(words % {"start": f"{self.start:%H:%M}", "end": end})
        parts = {"span": ", ".join(span), "zone": self.zone}
        if self.is_inside:
            return _("the time is within %(span)s (%(zone)s)") % parts
        return _("the time is outside %(span)s (%(zone)s)") % parts

    @property
    def _days_in_words(self) -> str:
        first, last = self.days[0], self.days[-1]
        if len(self.days) > 2 and self.days == WEEK[first : last + 1]:
            return _("%(first)s to %(last)s") % {"first": WEEKDAYS[first], "last": WEEKDAYS[last]}
        return str(get_text_list([WEEKDAYS[day] for day in self.days], _("and")))


def _all(*tests: str) -> str:
    return " && ".join(filter(None, tests))
