"""Bringing the tables up to date."""

import logging
from collections.abc import Iterable
from pathlib import Path
from pkgutil import iter_modules

from django.apps import apps
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandError, call_command
from django.core.management.sql import emit_post_migrate_signal
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

from chatapp.audit.models import Entry
from chatapp.engine import restore
from chatapp.hold import notes
from chatapp.lib.locks import allowing_pauses
from chatapp.operations import locks, new_tables
from chatapp.operations.keys import keyring

logger = logging.getLogger(__name__)


def migrate() -> None:
    """What each command that writes begins with."""
    update_tables()
    restore.hold_if_restored()
    if problem := notes.why_folder_is_unfit():
        logger.warning("%s A restore could go unnoticed. %s", problem, notes.FOLDER_REMEDY)


def update_tables() -> None:
    """Raises WrongKeys, before anything is written, if keys.json is not this database's."""
    ours = {app.label for app in apps.get_app_configs() if app.name.startswith("chatapp.")}
    with locks.exclusive("migrate"):
        applied, written = set(MigrationRecorder(connection).applied_migrations()), _names_on_disk()
        # This code could write rows that break what a later release relies on.
        if not applied <= written and any(label in ours for label, _ in unknown(applied)):
            raise ImproperlyConfigured(
                "A newer version of Sayso has migrated this database. Install that version, or restore a backup from "
                "before the upgrade. Nothing was changed."
            )
        keyring.check()
        if written <= applied:  # Loading the migrations to find that out would cost each start time and memory.
            emit_post_migrate_signal(verbosity=0, interactive=False, db=connection.alias)
        else:
            run_migrations()
        keyring.adopt()


@allowing_pauses()
def run_migrations() -> None:
    if not MigrationRecorder(connection).applied_migrations():
        new_tables.make()
    call_command("migrate", interactive=False, verbosity=0)


def _names_on_disk() -> set[tuple[str, str]]:
    folders = {app.label: str(Path(app.path, "migrations")) for app in apps.get_app_configs()}
    return {(label, module.name) for label, folder in folders.items() for module in iter_modules([folder])}


def migrate_existing() -> None:
    check_installed()
    migrate()


def check_installed() -> None:
    """A mistyped data folder must not become an empty installation, which would then pass for the real one."""
    if not is_installed():
        place = "of Sayso's at DATABASE_URL" if settings.DATABASE_URL else f"in {settings.DATA_DIR}"
        raise CommandError(f"There is no database {place}. Check SAYSO_DATA_DIR and DATABASE_URL.")


def is_installed() -> bool:
    exists = settings.DATABASE_URL or settings.DATABASE_FILE.exists()
    return bool(exists) and Entry._meta.db_table in connection.introspection.table_names()


def unknown(applied: Iterable[tuple[str, str]]) -> set[tuple[str, str]]:
    """The migrations that this version neither has nor replaces with a squashed one."""
    ours = MigrationLoader(None).disk_migrations
    return set(applied).difference(ours, *(migration.replaces for migration in ours.values()))
