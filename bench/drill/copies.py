"""Two ways to copy Sayso's data while it runs. Each gives a function that puts the copy back, once it has stopped."""

import sqlite3
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from tests.cluster import Cluster
from tests.services import new_database, program


def back_up(site: Cluster) -> Callable[[], None]:
    first = site.webs[0]
    folder = Path(tempfile.mkdtemp(prefix="backup-", dir=first.folder))
    first.run("backup", folder / "sayso.backup")

    def restore() -> None:
        _set(site, SAYSO_DATA_DIR=str(folder / "data"))
        if site.postgresql:
            _set(site, DATABASE_URL=new_database(site.postgresql.url()))
        first.run("restore", folder / "sayso.backup")

    return restore


def copy_database(site: Cluster) -> Callable[[], None]:
    """Nobody tells Sayso that it was put back, so it has to notice."""
    first = site.webs[0]
    if site.postgresql:
        url = first.env["DATABASE_URL"]
        dump = subprocess.run([program("pg_dump"), url], check=True, capture_output=True).stdout

        def load() -> None:
            _set(site, DATABASE_URL=new_database(url))
            subprocess.run([program("psql"), first.env["DATABASE_URL"]], input=dump, check=True, capture_output=True)

        return load

    database, copy = Path(first.env["SAYSO_DATA_DIR"], "sayso.sqlite3"), first.folder / "copy.sqlite3"
    with closing(sqlite3.connect(database)) as source, closing(sqlite3.connect(copy)) as target:
        source.backup(target)

    def put_back() -> None:
        for journal in database.parent.glob(f"{database.name}-*"):
            journal.unlink()
        copy.replace(database)

    return put_back


def _set(site: Cluster, **variables: str) -> None:
    for process in [*site.webs, *site.workers]:
        process.env |= variables
