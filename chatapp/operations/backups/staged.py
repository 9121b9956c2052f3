"""The process that `staging.run` starts. Its data folder is the scratch one."""

import json
import sys
from datetime import datetime

import django
from django.core.exceptions import ImproperlyConfigured
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor

from chatapp.lib.errors import Refused


def make_tables(given: str) -> None:
    """As these migrations leave them, so that a backup can be taken before an upgrade's are applied."""
    from chatapp.operations import migrating

    executor, applied = MigrationExecutor(connection), {(app, name) for app, name in json.loads(given)}
    if migrating.unknown(applied):
        raise Refused("A newer version of Sayso has migrated this database. Back it up with that version.")
    everything = executor.migration_plan(executor.loader.graph.leaf_nodes(), clean_start=True)
    executor.migrate([], [step for step in everything if (step[0].app_label, step[0].name) in applied])


def revive(taken_at: str) -> None:
    from chatapp.audit import chain
    from chatapp.chats.history import indexing
    from chatapp.engine import restore
    from chatapp.hold.models import Hold
    from chatapp.operations import migrating
    from chatapp.operations.backups import archive, envelope

    executor = MigrationExecutor(connection)
    if not executor.loader.applied_migrations:
        raise Refused(envelope.DAMAGED)
    if migrating.unknown(executor.loader.applied_migrations):
        raise Refused(archive.NEWER)
    migrating.update_tables()
    restore.begin_hold(Hold.Cause.BACKUP, datetime.fromisoformat(taken_at))
    print(restore.report())
    indexing.rebuild()
    try:
        print(f"The audit chain is whole. Head: {chain.verify()}")
    except chain.Broken as error:  # it is evidence all the same, and may be the only copy
        print(f"warning: The audit chain is broken in this backup. {error}")


def main() -> None:
    try:
        django.setup()
        {"make_tables": make_tables, "revive": revive}[sys.argv[1]](sys.stdin.read())
        with connection.cursor() as cursor:
            is_busy, *_ = cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        if is_busy:
            raise Refused("Another program is using the scratch database. Run it again.")
    except (Refused, ImproperlyConfigured, DatabaseError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
