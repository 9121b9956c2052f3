"""Bringing the tables up to date."""

import pkgutil
from collections.abc import Iterable
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandError, call_command
from django.core.management.sql import emit_post_migrate_signal
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

from chatapp.audit.models import Entry
from chatapp.operations import locks
from chatapp.operations.keys import keyring


def migrate() -> bool:
    """Returns whether it had to. Raises WrongKeys, before anything is written, if keys.json is not this database's."""
    with locks.exclusive("migrate", wait=True):
        _refuse_newer()
        keyring.check()
        has_migrated = _apply_pending()
        keyring.adopt()
    return has_migrated


def migrate_existing() -> None:
    """A mistyped data folder must not become an empty installation, which would then pass for the real one."""
    if not is_installed():
        place = "of Sayso's at DATABASE_URL" if settings.DATABASE_URL else f"in {settings.DATA_DIR}"
        raise CommandError(f"There is no database {place}. Check SAYSO_DATA_DIR and DATABASE_URL.")
    migrate()


def is_installed() -> bool:
    exists = settings.DATABASE_URL or settings.DATABASE_FILE.exists()
    return bool(exists) and Entry._meta.db_table in connection.introspection.table_names()


def unknown(applied: Iterable[tuple[str, str]]) -> set[tuple[str, str]]:
    """The migrations that this version neither has nor replaces with a squashed one."""
    if not (missing := set(applied) - _on_disk()):
        return missing
    return missing.difference(*(migration.replaces for migration in MigrationLoader(None).disk_migrations.values()))


def _refuse_newer() -> None:
    """This code could write rows that break what a later release relies on."""
    ours = {app.label for app in apps.get_app_configs() if app.name.startswith("chatapp.")}
    if any(label in ours for label, _ in unknown(_applied())):
        raise ImproperlyConfigured(
            "A newer version of Sayso has migrated this database. Install that version, or restore a backup from "
            "before the upgrade. Nothing was changed."
        )


def _apply_pending() -> bool:
    if not (before := _pending()):
        # `migrate` would take 30 MB to find nothing to do. Its hooks also repair indexes and permissions, so they run.
        emit_post_migrate_signal(verbosity=0, interactive=False, db=connection.alias)
        return False
    call_command("migrate", interactive=False, verbosity=0)
    return _pending() != before


def _pending() -> set[tuple[str, str]]:
    return _on_disk() - _applied()


def _applied() -> set[tuple[str, str]]:
    return set(MigrationRecorder(connection).applied_migrations())


def _on_disk() -> set[tuple[str, str]]:
    """By the names of the files, which Django's loader would import."""
    return {
        (app.label, module.name)
        for app in apps.get_app_configs()
        for module in pkgutil.iter_modules([str(Path(app.path, "migrations"))])
        if not module.ispkg and module.name[0] not in "_~"
    }
