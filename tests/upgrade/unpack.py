"""Putting a release's data where the product finds it, with the tables as that release left them."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path


def unpack(archive, product):
    """A kept data folder holds an SQLite file. On PostgreSQL, its rows go into tables with the same migrations."""
    shutil.unpack_archive(archive, product.data)
    if product.env.get("DATABASE_URL"):
        file = (product.data / "sayso.sqlite3").rename(product.folder / "kept.sqlite3")
        env = {**product.env, "DJANGO_SETTINGS_MODULE": "chatapp.settings"}
        subprocess.run([sys.executable, "-m", __name__, file], env=env, cwd=Path(__file__).parents[2], check=True)


if __name__ == "__main__":
    import django

    django.setup()
    from chatapp.lib.locks import allowing_pauses
    from chatapp.operations.backups import tables, taking

    with closing(sqlite3.connect(sys.argv[1])) as source, allowing_pauses():
        taking.make_tables(json.dumps(source.execute("SELECT app, name FROM django_migrations").fetchall()))
        with tables.postgresql() as target:
            tables.to_postgresql(source, target)
