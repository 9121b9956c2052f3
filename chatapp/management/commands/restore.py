from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from chatapp.engine.restore import begin_hold, report
from chatapp.hold.models import Hold
from chatapp.operations import locks, migrating
from chatapp.operations.backups.envelope import passphrase
from chatapp.operations.backups.errors import explained
from chatapp.operations.backups.restoring import restore
from chatapp.operations.server import refresh_pages


class Command(BaseCommand):
    help = "Restore a backup into an empty data folder and database, all or nothing. It sends nothing."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        source = parser.add_mutually_exclusive_group(required=True)
        source.add_argument("file", type=Path, nargs="?")
        source.add_argument(
            "--in-place", action="store_true", help="Put on hold a database that you put back by other means."
        )

    def handle(self, *, file: Path | None, **_: Any) -> None:
        if file:
            with explained(f"{file} was not restored."):
                self.stdout.write("\n".join(restore(file, passphrase())))
            return
        migrating.check_installed()
        # The answers to calls under way would be lost.
        with locks.exclusive("serve", if_held=CommandError("Sayso is running. Stop it first.")):
            migrating.update_tables()
            begin_hold(Hold.Cause.IN_PLACE)
        refresh_pages.nudge()
        self.stdout.write(report())
