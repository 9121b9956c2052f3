"""A scratch data folder inside the real one, and a process that works on it."""

import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import django
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import DatabaseError, connection
from django.utils.module_loading import import_string

from chatapp.lib.errors import Refused


@contextmanager
def folder(name: str) -> Iterator[Path]:
    """The caller holds a lock, so one that is already there was left by a process that was killed."""
    path = settings.DATA_DIR / f"{name}.tmp"
    shutil.rmtree(path, ignore_errors=True)
    path.mkdir(mode=0o700)
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield path
    finally:
        shutil.rmtree(path, ignore_errors=True)
        signal.signal(signal.SIGTERM, before)


def run(path: Path, task: Callable[[str], None], given: str) -> str:
    """Returns what the task printed. In this process, it would use the real database and the real keys."""
    environment = {name: value for name, value in os.environ.items() if name != "SAYSO_FILE_STORAGE"} | {
        "SAYSO_DATA_DIR": str(path),
        "DATABASE_URL": "",
        "REDIS_URL": "",
        "DJANGO_SETTINGS_MODULE": "chatapp.settings",
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    command = [sys.executable, "-P", "-m", __name__, f"{task.__module__}.{task.__name__}"]
    done = subprocess.run(command, input=given, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise Refused((done.stderr.strip() or f"Its work was ended (status {done.returncode}).").splitlines()[-1])
    return done.stdout


if __name__ == "__main__":
    try:
        django.setup()
        import_string(sys.argv[1])(sys.stdin.read())
        with connection.cursor() as cursor:
            is_busy, *_ = cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        if is_busy:
            raise Refused("Another program is using the scratch database. Run it again.")
    except (Refused, ImproperlyConfigured, DatabaseError) as error:
        sys.exit(str(error))
