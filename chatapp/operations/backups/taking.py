"""Taking a backup. It reads one moment of the database and holds up no writer."""

import glob
import json
import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO

from django.apps import apps
from django.conf import settings
from django.db import connection
from django.db.models import FileField
from django.utils import timezone

from chatapp.lib import disk
from chatapp.lib.errors import Refused
from chatapp.operations import locks, migrating, new_tables
from chatapp.operations.backups import archive, envelope, staging, tables
from chatapp.operations.keys import keyring


def take(file: Path, passphrase: str) -> int:
    """Returns how many files were missing from the storage."""
    # A mistyped data folder must not give a backup with nothing in it, or with keys that were just made up.
    if not migrating.is_installed():
        raise Refused("There is nothing to back up. Check SAYSO_DATA_DIR and DATABASE_URL.")
    keyring.check()
    _check_target(file)
    keys = settings.KEYS_FILE
    with locks.exclusive("backup"), staging.folder("backup") as folder, _replacing(file) as target:
        taken_at, keys_before = timezone.now(), keys.read_bytes()
        (folder / archive.KEYS).write_bytes(keys_before)
        _snapshot(folder)
        if keys.read_bytes() != keys_before:
            raise Refused("The keys changed meanwhile. Run it again.")
        with (
            closing(sqlite3.connect(folder / archive.DATABASE)) as snapshot,
            envelope.sealing(target, passphrase) as stream,
        ):
            return archive.pack(stream, folder, taken_at, _file_names(snapshot))


def _check_target(file: Path) -> None:
    if not file.parent.is_dir():
        raise Refused(f"There is no folder {file.parent}.")
    if file.is_file() and (not file.stat().st_size or archive.is_backup(file)):
        return
    if file.exists():
        raise Refused("It exists and is not a backup. Give the name of a new file, or of a backup to replace.")


@contextmanager
def _replacing(file: Path) -> Iterator[IO[bytes]]:
    """The file gets its name once it is whole and on the disk."""
    for left_by_a_kill in file.parent.glob(f".{glob.escape(file.name)}.{'?' * 8}.partial"):
        left_by_a_kill.unlink()
    descriptor, name = tempfile.mkstemp(".partial", f".{file.name}.", file.parent)
    try:
        with os.fdopen(descriptor, "wb") as target:
            yield target
        disk.sync(Path(name))
        Path(name).replace(file)
        disk.sync(file.parent)
    finally:
        Path(name).unlink(missing_ok=True)


def _snapshot(folder: Path) -> None:
    if not settings.DATABASE_URL:
        with connection.cursor() as cursor:
            cursor.execute("VACUUM INTO %s", [str(folder / archive.DATABASE)])
        return
    with tables.postgresql() as source:
        applied = source.execute(f"SELECT app, name FROM {tables.MIGRATIONS} WHERE app != 'procrastinate'").fetchall()
        staging.run(folder, make_tables, json.dumps(applied))
        with closing(sqlite3.connect(folder / archive.DATABASE)) as target:
            tables.to_sqlite(source, target)


def make_tables(given: str) -> None:
    """As these migrations leave them, so that a backup can be taken before an upgrade's are applied."""
    applied = {(app, name) for app, name in json.loads(given)}
    if migrating.unknown(applied):
        raise Refused("A newer version of Sayso has migrated this database. Back it up with that version.")
    new_tables.make(applied)


def _file_names(snapshot: sqlite3.Connection) -> Iterator[str]:
    for model in apps.get_models():
        for field in model._meta.local_fields:
            if isinstance(field, FileField):
                rows = snapshot.execute(f"SELECT DISTINCT {field.column} FROM {model._meta.db_table}")
                yield from (name for (name,) in rows if name)
