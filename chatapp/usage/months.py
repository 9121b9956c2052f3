import calendar
import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

from django.utils import timezone
from django.utils.translation import gettext

from chatapp.lib.errors import Refused


@dataclass(frozen=True, order=True)
class Month:
    """A calendar month in UTC."""

    year: int
    number: int

    @classmethod
    def of(cls, moment: datetime) -> "Month":
        return cls(moment.year, moment.month)

    @classmethod
    def current(cls) -> "Month":
        return cls.of(timezone.now())

    @classmethod
    def parse(cls, text: str) -> "Month":
        """No text means this month."""
        if not text.strip():
            return cls.current()
        if found := re.fullmatch(r"(2[0-9]{3})-(0?[1-9]|1[0-2])", text.strip()):
            return cls(int(found[1]), int(found[2]))
        raise Refused(gettext("Write the month as year-month, such as 2026-01."))

    def __str__(self) -> str:
        return f"{self.year}-{self.number:02}"

    @property
    def start(self) -> datetime:
        return datetime(self.year, self.number, 1, tzinfo=UTC)

    @property
    def end(self) -> datetime:
        return self.next.start

    @property
    def next(self) -> "Month":
        return Month(self.year + self.number // 12, self.number % 12 + 1)

    @property
    def previous(self) -> "Month":
        return Month.of(self.start - timedelta(days=1))

    @property
    def days(self) -> list[date]:
        _, length = calendar.monthrange(self.year, self.number)
        return [date(self.year, self.number, day) for day in range(1, length + 1)]
