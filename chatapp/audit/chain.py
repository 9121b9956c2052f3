"""Reading and verifying the log. Each row's keyed hash covers its number, its content and the hash before it."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from django.db import DataError, OperationalError
from django.db.models import QuerySet

from chatapp.audit.keys import stamp
from chatapp.audit.models import Entry
from chatapp.lib.errors import Conflict, Refused
from chatapp.lib.prepared import Prepared

BATCH = 1000
COLUMNS = ("row", "at", "action", "actor", "subject", "facts", "previous", "hash")


class Broken(Conflict):
    def __init__(self, row: int, problem: str) -> None:
        super().__init__(f"Audit row {row} {problem}.")
        self.row = row


class Head(NamedTuple):
    """A row's number and hash, which stand for the whole log up to that row."""

    row: int
    hash: str

    def __str__(self) -> str:
        return f"{self.row}:{self.hash}"

    @classmethod
    def parse(cls, text: str) -> "Head":
        if not (match := re.fullmatch(r"([0-9]{1,18}):([0-9a-f]{64})", text.strip().lower())):
            raise Refused(f"“{text[:90]}” is not a head, which is a row number, a colon and 64 hexadecimal digits.")
        return cls(int(match[1]), match[2])


START = Head(0, "0" * 64)


@Prepared
def _newest() -> QuerySet[Entry, tuple[int, str]]:
    return Entry.objects.order_by("-id").values_list("id", "hash")[:1]


def head() -> Head:
    last = _newest.first()
    return Head(*last) if last else START


def verify(earlier: Head = START, *, after: Head = START, until: int | None = None) -> Head:
    """Return the head, or raise for the first row at fault. The log must still hold `earlier`.

    Rows up to `after` are taken on trust, and so are those beyond `until`.
    """
    last = after
    if earlier.row == last.row and earlier != last:
        raise Refused(f"{earlier} was never a head of this log.")
    for entry in entries(after.row or None):
        if until and last.row >= until:
            break
        if entry.id > last.row + 1:
            raise Broken(last.row + 1, "is missing")
        check(entry)
        if entry.previous != last.hash:
            raise Broken(entry.id, "does not follow the row before it: one of the two is from another copy of the log")
        last = Head(entry.id, entry.hash)
        if last.row == earlier.row and last != earlier:
            raise Broken(last.row, "is not the given head: the log was cut and continued, or the head is another log's")
    if last.row < earlier.row:
        raise Broken(last.row + 1, f"is missing: the log ends at row {last.row}, and once reached row {earlier.row}")
    return last


def verify_latest(count: int) -> tuple[int, Head]:
    """Verify no more than this many rows. Returns the number of the first, and the head."""
    before = Entry.objects.values_list("id", "hash").order_by("-id")[count:].first()
    after = Head(*before) if before and before[0] > 0 else START
    return after.row + 1, verify(after=after)


def check(entry: Entry) -> None:
    if entry.hash != entry.expected_hash():
        raise Broken(entry.id, "was altered" + ", or keys.json does not belong to this database" * (entry.id == 1))


def entries(after: int | None = None) -> Iterator[Entry]:
    """In order, with one batch in memory at a time."""
    while True:
        rest = Entry.objects.all() if after is None else Entry.objects.filter(id__gt=after)
        start = after
        for entry in read(rest[:BATCH]):
            after = entry.id
            yield entry
        if after == start:
            return


def read(rows: QuerySet[Entry]) -> Iterator[Entry]:
    """Names a row that was altered so that it no longer loads, after yielding those before it."""
    if (loaded := _load(rows)) is not None:
        yield from loaded
        return
    for row in list(rows.values_list("id", flat=True)):
        if (loaded := _load(Entry.objects.filter(id=row))) is None:
            raise Broken(row, "was altered, and cannot be read")
        yield from loaded


def _load(rows: QuerySet[Entry]) -> list[Entry] | None:
    try:
        loaded = list(rows.all())
    except (ValueError, TypeError, AttributeError, RecursionError, DataError):
        return None
    except OperationalError as error:
        if "decode" in str(error):
            return None
        raise
    return loaded if all(entry.at for entry in loaded) else None


def exported(entry: Entry) -> dict[str, Any]:
    values = (entry.id, stamp(entry.at), entry.action, entry.actor_id, entry.subject_id, entry.facts)
    return dict(zip(COLUMNS, (*values, entry.previous, entry.hash), strict=True))
