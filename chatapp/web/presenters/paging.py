"""Pages of a list that is too long to count. Django's paginator would read every row to say how many there are."""

from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet

SIZE = 50
LAST = 1_000_000


@dataclass(frozen=True)
class Page:
    rows: list[Any]
    number: int
    has_next: bool

    @property
    def has_previous(self) -> bool:
        return self.number > 1

    @property
    def has_other_pages(self) -> bool:
        return self.has_previous or self.has_next

    @property
    def previous_page_number(self) -> int:
        return self.number - 1

    @property
    def next_page_number(self) -> int:
        return self.number + 1

    @property
    def so_far(self) -> int:
        """The rows up to the end of this page."""
        return (self.number - 1) * SIZE + len(self.rows)


def number_in(text: str | None) -> int:
    return min(max(int(text), 1), LAST) if text and text.isdecimal() and len(text) < 10 else 1


def page(rows: QuerySet[Any], number: int) -> Page:
    """Past the end, the last page: a list can shrink under its reader. The work grows with the rows before the page."""
    found = list(rows[(number - 1) * SIZE : number * SIZE + 1])
    if not found and number > 1:
        return page(rows, min(number - 1, max(rows.count() - 1, 0) // SIZE + 1))
    return Page(found[:SIZE], number, len(found) > SIZE)
