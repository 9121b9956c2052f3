"""Restoring a backup. It is made ready in a scratch folder, and the database goes in last, in one step."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from chatapp.audit import chain
from chatapp.chats.history import indexing
from chatapp.engine.restore import begin_hold, report
from chatapp.hold.models import Hold
from chatapp.lib import disk
from chatapp.lib.errors import Refused
from chatapp.lib.keys import generated
from chatapp.lib.postgresql.pooling import is_pooled
from chatapp.operations import locks, migrating
from chatapp.operations.backups import archive, envelope, staging, tables

_MADE_BY_MIGRATE = ("django_content_type", "auth_permission", "audit_keymarks")


def restore(file: Path, passphrase: str) -> list[str]:
    """Returns lines for the operator."""
    with file.open("rb") as source, _empty_target(), staging.folder("restore") as folder:
        with envelope.opening(source, passphrase) as stream:
            manifest = archive.unpack(stream, folder)
        # The backup's own files may be there, from a restore that was killed. Any other is another Sayso's.
        if any(not (folder / archive.FILES / name).exists() for name in _files_in(Path(settings.MEDIA_ROOT))):
            raise _folder_in_the_way()
        said = staging.run(folder, revive, manifest.taken_at.isoformat())
        with _files_placed(folder / archive.FILES), _keys_placed(folder / archive.KEYS):
            _place_database(folder / archive.DATABASE)
    disk.sync(settings.DATA_DIR)
    return [f"Restored the backup of {manifest.taken_at:%Y-%m-%d %H:%M:%S} UTC.", *said.splitlines()]


def revive(taken_at: str) -> None:
    """Runs in the scratch folder. What it prints is for the operator."""
    applied = MigrationExecutor(connection).loader.applied_migrations
    if not applied:
        raise Refused(envelope.DAMAGED)
    if migrating.unknown(applied):
        raise Refused(archive.NEWER)
    migrating.update_tables()
    begin_hold(Hold.Cause.BACKUP, datetime.fromisoformat(taken_at))
    print(report())
    indexing.rebuild()
    try:
        print(f"The audit chain is whole. Head: {chain.verify()}")
    except chain.Broken as error:  # it is evidence all the same, and may be the only copy
        print(f"warning: The audit chain is broken in this backup. {error}")


@contextmanager
def _empty_target() -> Iterator[None]:
    where = "the database at DATABASE_URL" if settings.DATABASE_URL else settings.DATA_DIR
    in_use = Refused(f"Sayso, or another program, is using {where}. Stop it first.")
    if settings.DATABASE_URL and _has_other_clients():
        raise in_use
    with locks.exclusive("serve", if_held=in_use), locks.exclusive("migrate", if_held=in_use):
        if settings.DATABASE_FILE.exists() and (settings.DATABASE_URL or _has_rows()):
            raise _folder_in_the_way()
        if settings.DATABASE_URL and _has_rows():
            raise Refused("The database is not empty. Create a new one, and name it in DATABASE_URL.")
        yield


def _folder_in_the_way() -> Refused:
    return Refused(f"{settings.DATA_DIR} is not empty. Move it aside, or name a new folder in SAYSO_DATA_DIR.")


def _has_other_clients() -> bool:
    """Processes on several machines hold no lock."""
    with tables.postgresql() as own:
        if is_pooled(own):  # Its idle connections cannot be told from those of a running Sayso.
            raise Refused("DATABASE_URL leads to a pooler such as PgBouncer. For a restore, name PostgreSQL itself.")
        others = own.execute(
            "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND usename = current_user "
            "AND backend_type = 'client backend' AND pid != pg_backend_pid()"
        )
        return others.fetchone() is not None


def _has_rows() -> bool:
    ours = {model._meta.db_table for model in apps.get_models() if model._meta.managed}
    with connection.cursor() as cursor:
        for table in ours.intersection(connection.introspection.table_names(cursor)).difference(_MADE_BY_MIGRATE):
            cursor.execute(f'SELECT 1 FROM "{table}" LIMIT 1')
            if cursor.fetchone():
                return True
    return False


def _files_in(folder: Path) -> Iterator[str]:
    for top in folder.glob("*"):  # one at a time, since `rglob` remembers every path
        yield from (path.relative_to(folder).as_posix() for path in (top, *top.rglob("*")) if path.is_file())


@contextmanager
def _files_placed(staged: Path) -> Iterator[None]:
    """A storage that outlived its database still has most of them. Those stay, whatever happens."""
    for name in _files_in(staged):
        if default_storage.exists(name) and default_storage.size(name) == (staged / name).stat().st_size:
            (staged / name).unlink()
    try:
        for name in _files_in(staged):
            default_storage.delete(name)
            with (staged / name).open("rb") as content:
                if default_storage.save(name, File(content)) != name:
                    raise Refused(f"The file storage would not keep the name {name}.")
        yield
    except Exception:
        for name in _files_in(staged):
            default_storage.delete(name)
        raise


@contextmanager
def _keys_placed(staged: Path) -> Iterator[None]:
    """The keys that were here are kept: they could be the only ones to a database elsewhere."""
    keys = settings.KEYS_FILE
    if keys.read_bytes() == staged.read_bytes():
        yield
        return
    aside = keys.with_name(f"keys.replaced-{timezone.now():%Y%m%dT%H%M%S}.json")
    try:
        shutil.copy(keys, aside)
    except OSError:
        aside.unlink(missing_ok=True)
        raise
    try:
        disk.sync(aside)
        disk.sync(staged)
        staged.replace(keys)
        disk.sync(settings.DATA_DIR)
        yield
    except Exception:
        aside.replace(keys)
        raise
    if generated:  # by this command, so nothing was written with them
        aside.unlink()


def _place_database(staged: Path) -> None:
    if settings.DATABASE_URL:
        migrating.run_migrations()
        with closing(sqlite3.connect(staged)) as source, tables.postgresql() as target:
            tables.to_postgresql(source, target)
        return
    connection.close()
    for suffix in ("-wal", "-shm"):
        Path(f"{settings.DATABASE_FILE}{suffix}").unlink(missing_ok=True)
    disk.sync(staged)
    staged.replace(settings.DATABASE_FILE)
