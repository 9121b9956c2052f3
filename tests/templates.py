"""Migrated, empty tables, not yet bound to any keys. Runs share them until a file that shapes tables changes."""

import hashlib
import os
import re
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import psycopg
from filelock import FileLock

from tests.services import PostgreSQL, program

ROOT = Path(__file__).parent.parent


def sqlite():
    return _kept("sqlite3", lambda folder: _migrate(folder) / "sayso.sqlite3")


def fill_postgresql(url, *, for_workers):
    """A database that has tables is left as it is. Workers need those of their queue too."""
    with psycopg.connect(url) as connection:
        if connection.execute("SELECT to_regclass('django_migrations')").fetchone()[0]:
            return

    def dump(folder):
        with PostgreSQL() as server:
            _migrate(folder, server.url(), f"unix://{folder}/no-redis" if for_workers else "")
            subprocess.run([program("pg_dump"), "--file", folder / "tables.sql", server.url()], check=True)
        return folder / "tables.sql"

    options = ["--no-psqlrc", "--single-transaction", "--set", "ON_ERROR_STOP=1"]
    tables = _kept("workers.sql" if for_workers else "sql", dump)
    subprocess.run([program("psql"), *options, "--file", tables, url], check=True, stdout=subprocess.DEVNULL)


def _migrate(folder, database="", redis=""):
    variables = {"SAYSO_DATA_DIR": str(folder / "data"), "DATABASE_URL": database, "REDIS_URL": redis}
    code = "from chatapp.operations.migrating import run_migrations; run_migrations()"
    command = [sys.executable, ROOT / "manage.py", "shell", "--no-imports", "--command", code]
    subprocess.run(command, env=os.environ | variables, check=True)
    return folder / "data"


def _kept(suffix, make):
    template = ROOT / ".cache/tables" / f"{_shape()}.{suffix}"
    template.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(template.with_name(f"{suffix}.lock")):
        if not template.exists():
            with tempfile.TemporaryDirectory(dir=template.parent) as folder:
                make(Path(folder)).rename(template)
    return template


@cache
def _shape():
    digest = hashlib.sha256((ROOT / "constraints.txt").read_bytes())
    for file in sorted(ROOT.glob("chatapp/**/*.py")):
        source = file.read_bytes()
        if file.parent.name == "migrations" or re.search(b"CREATE |post_migrate|INSTALLED_APPS", source):
            digest.update(file.name.encode() + source)
    return digest.hexdigest()[:16]
