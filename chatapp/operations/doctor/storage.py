"""Where Sayso keeps things."""

import os
import shutil
import tempfile
import time
import uuid
from collections.abc import Iterator

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.files.base import ContentFile
from django.core.files.storage import FileSystemStorage, default_storage
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor
from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry

from chatapp.files.models import StoredFile
from chatapp.hold import notes
from chatapp.hold.models import Hold
from chatapp.operations import migrating
from chatapp.operations.doctor import SECONDS, Finding, fault, note, ok
from chatapp.operations.keys import keyring

TOO_LITTLE, LITTLE = 100 * 10**6, 10**9


def folder() -> Iterator[Finding]:
    path = settings.DATA_DIR
    if not path.exists():
        yield fault(f"{path} does not exist.", "Check SAYSO_DATA_DIR. On a new installation, run `sayso serve` once.")
        return
    if not path.is_dir() or not os.access(path, os.W_OK | os.X_OK):
        yield fault(f"This user cannot write in {path}.", "Make it a folder that belongs to the user who runs Sayso.")
    for place in (path, tempfile.gettempdir()):
        free = shutil.disk_usage(place).free
        words = f"{place} has {free // 10**6:,} MB free."
        if free < LITTLE:
            yield (fault if free < TOO_LITTLE else note)(words, "Make room. On a full disk nothing can be saved.")
        elif place == path:
            yield ok(words)


def files() -> Iterator[Finding]:
    if isinstance(default_storage, FileSystemStorage) and not os.path.lexists(default_storage.location):
        yield note(f"{default_storage.location} will be made for the first file.")
        return
    try:
        name = default_storage.save(f"doctor-{uuid.uuid4().hex}", ContentFile(b"sayso"))
        try:
            with default_storage.open(name) as stored:
                stored.read()
        finally:
            default_storage.delete(name)
    except Exception as error:  # each backend has errors of its own
        yield fault(
            f"A file cannot be stored: {error}", "Check SAYSO_FILE_STORAGE, its permissions and its free space."
        )
    else:
        yield ok("A trial file was stored, read and removed.")


def database() -> Iterator[Finding]:
    """The first finding says whether it can be read."""
    if not settings.DATABASE_URL and not settings.DATABASE_FILE.exists():
        yield fault(f"There is no {settings.DATABASE_FILE}.", "Check SAYSO_DATA_DIR, or run `sayso serve` to make it.")
        return
    driver = connection.Database  # type: ignore[attr-defined]
    try:
        if settings.DATABASE_URL:  # the pool would wait, and then not say why
            driver.connect(**connection.get_connection_params() | {"connect_timeout": SECONDS}).close()
        executor = MigrationExecutor(connection)
    except (DatabaseError, driver.Error) as error:
        fix = "Check its owner, or restore a backup."
        if settings.DATABASE_URL:
            fix = "Check DATABASE_URL, and that PostgreSQL runs."
        yield fault(f"It cannot be used: {error}", fix)
        return
    yield ok(f"{connection.display_name} answers.")
    ours = executor.loader.migrated_apps
    if any(label in ours for label, _ in migrating.unknown(executor.loader.applied_migrations)):
        yield fault("A newer version of Sayso has migrated it.", "Upgrade Sayso on this machine.")
    elif pending := executor.migration_plan(executor.loader.graph.leaf_nodes()):
        yield fault(f"Migrations not applied: {len(pending)}.", "Stop every Sayso process, then start `sayso serve`.")


def integrity() -> Iterator[Finding]:
    if (latest := StoredFile.objects.last()) and not default_storage.exists(str(latest.file.name)):
        yield fault(
            "The newest attachment's file is missing.", "Give every machine the same file storage, or restore it."
        )
    if connection.vendor != "sqlite":
        return
    deadline = time.monotonic() + SECONDS
    connection.connection.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)
    try:
        with connection.cursor() as cursor:
            verdict = cursor.execute("PRAGMA quick_check(1)").fetchone()[0]
    except DatabaseError as error:
        verdict = str(error)
    if verdict == "interrupted":
        yield note(f"The database is too large to check in {SECONDS} seconds.")
    elif verdict == "ok":
        yield ok("SQLite's quick check passes.")
    else:
        yield fault(f"The database is damaged: {verdict}", "Restore a backup.")


def restores() -> Iterator[Finding]:
    if problem := notes.why_folder_is_unfit():
        yield fault(f"{problem} A restore could go unnoticed.", notes.FOLDER_REMEDY)
    if notes.sign_of_a_restore():
        yield note("This database lacks a call that was sent. Sayso will put it on hold.", "Run `sayso hold`.")
    elif hold := Hold.current():
        yield note(hold.summary, Hold.REMEDY)
    else:
        yield ok("Sayso is not on hold.")


def keys(has_database: bool) -> Iterator[Finding]:
    path = settings.KEYS_FILE
    if not path.exists():
        yield fault(f"{path} is missing.", f"{keyring.REMEDY} A new installation makes its own.")
        return
    try:
        ring = keyring.on_file().encryption
    except ImproperlyConfigured as error:
        yield fault(str(error), keyring.REMEDY)
        return
    if os.name == "posix" and path.stat().st_mode & 0o007:
        yield note(f"{path} is open to other users.", f"chmod 600 {path}")
    if not has_database or not keyring.stored_marks():
        yield note("keys.json is well formed, but could not be compared with the database.")
    elif problem := keyring.mismatch():
        yield fault(f"{path} {problem}.", keyring.REMEDY)
    elif unreadable := keyring.census(ring)[1]:
        words = f"No key reads {len(unreadable):,} of the secrets, such as {unreadable[0]}."
        yield fault(words, "Put back the keys.json that has the older key, or restore a backup.")
    else:
        yield ok("keys.json belongs to this database, and reads every secret.")
        if len(ring) > 1:
            yield note("A rotation is not finished.", "See `sayso keys status`, then rotate or retire.")


def redis() -> Iterator[Finding]:
    if not settings.SEVERAL_MACHINES:
        return
    try:
        with Redis.from_url(
            settings.REDIS_URL, socket_timeout=SECONDS, socket_connect_timeout=SECONDS, retry=Retry(NoBackoff(), 0)
        ) as client:
            client.ping()
    except (RedisError, ValueError) as error:
        yield fault(f"It cannot be used: {error}", "Check REDIS_URL, and that Redis runs.")
    else:
        yield ok("It answers.")


def workers() -> Iterator[Finding]:
    if not settings.SEVERAL_MACHINES:
        return
    from chatapp.jobs import shared  # Procrastinate is installed as an app only on several machines

    if alive := shared.count_workers():
        yield ok(f"Alive: {alive}. Jobs waiting: {shared.count_queued():,}.")
    else:
        yield fault("None is alive, so no message is answered.", "Start `sayso worker`.")
