"""Noticing that the database was put back, by `pg_restore`, a copied folder or a snapshot of its disk.

Before a call's first byte, the head of the audit log is noted outside the database: in the user's state folder and, on
several machines, in Redis too. A database that lacks the noted row has forgotten that call.
A missing note proves nothing.
"""

import logging
import os
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone
from filelock import FileLock
from pydantic import AwareDatetime, BaseModel, ValidationError

from chatapp.audit import chain
from chatapp.audit.models import Entry
from chatapp.hold.models import Hold
from chatapp.lib import disk
from chatapp.lib.prepared import Prepared

WAIT_SECONDS = 5  # for the file's lock
FOLDER_REMEDY = "Set XDG_STATE_HOME to a folder that this user can write in, outside the data folder and its backups."

logger = logging.getLogger("chatapp.hold")


class Note(BaseModel):
    row: int
    hash: str
    at: AwareDatetime

    def is_in_the_log(self) -> bool:
        return _hash_of.first(self.row) == self.hash

    def shows_a_restore(self) -> bool:
        """A hold answers every note from before it, so a restored copy has no need to change the original's note."""
        return not self.is_in_the_log() and not Hold.objects.filter(began_at__gte=self.at).exists()


class Restored(Exception):
    pass


def sign_of_a_restore() -> Note | None:
    """The newest note that this database lacks, unless a hold has answered it."""
    name, signs = _name(), []
    for place in _places():
        with suppress(OSError):
            note = _parse(place.read(name))
            if note and note.shows_a_restore():
                signs.append(note)
    return max(signs, key=lambda note: note.at, default=None)


def write() -> None:
    """Note the head. Raises Restored in place of overwriting the sign of a restore.

    A place that cannot be written does not stop the call. The doctor reports it, and so does each start.
    """
    name, head, now = _name(), chain.head(), timezone.now()
    if hold := _last_hold.first():  # The clock may have been put back too.
        now = max(now, hold.began_at + timedelta(microseconds=1))

    def replacement(stored: bytes | None) -> str:
        if old := _parse(stored):
            if old.row >= head.row and old.is_in_the_log():
                return ""  # Another sender has noted a later head.
            if old.shows_a_restore():
                raise Restored
        return Note(row=head.row, hash=head.hash, at=now).model_dump_json()

    for place in _places():
        try:
            place.update(name, replacement)
        except OSError as error:
            logger.warning("The audit head could not be noted, so a restore could go unnoticed: %s", error)


class _InFile:
    def read(self, name: str) -> bytes | None:
        return _file(name).read_bytes() if _file(name).exists() else None

    def update(self, name: str, replacement: Callable[[bytes | None], str]) -> None:
        with FileLock(_file(name, "lock"), timeout=WAIT_SECONDS, poll_interval=0.002):
            if text := replacement(self.read(name)):
                draft = _file(name, "new")
                draft.write_text(text)
                disk.sync(draft)
                draft.replace(_file(name))


def _places() -> list[Any]:
    if not settings.REDIS_URL:
        return [_InFile()]
    from chatapp.hold import in_redis  # One machine has no use for the Redis client.

    return [_InFile(), in_redis]


def note_presence() -> None:
    """One machine does this at each sweep, so that its next start knows how long it was away."""
    if name := _name():
        with suppress(OSError):
            settings.STATE_DIR.mkdir(parents=True, exist_ok=True)
            _file(name, "seen").touch()
            os.utime(_file(name, "seen"), (timezone.now().timestamp(),) * 2)


def last_presence() -> datetime | None:
    with suppress(OSError):
        return datetime.fromtimestamp(_file(_name(), "seen").stat().st_mtime, UTC)
    return None


def why_folder_is_unfit() -> str:
    folder = settings.STATE_DIR
    if folder.is_relative_to(settings.DATA_DIR):
        return f"The state folder {folder} is inside the data folder, and would be put back with it."
    nearest = next(each for each in (folder, *folder.parents) if os.access(each, os.F_OK))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        return f"This user cannot write in the state folder {folder}."
    return ""


def _name() -> str:
    """The first audit row is the same in every copy of a database, and in no other database."""
    first = _hash_of.first(1)
    return f"sayso.{first[:32]}" if first else ""


def _file(name: str, suffix: str = "json") -> Path:
    return Path(settings.STATE_DIR, f"{name}.{suffix}")


def _parse(stored: Any) -> Note | None:
    try:
        return Note.model_validate_json(stored or "")
    except ValidationError:
        return None


@Prepared
def _hash_of(row: int) -> QuerySet[Entry, str]:
    return Entry.objects.filter(pk=row).values_list("hash", flat=True)


@Prepared
def _last_hold() -> QuerySet[Hold]:
    return Hold.objects.all()
