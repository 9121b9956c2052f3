from typing import Any

from django.core.management import BaseCommand, CommandParser

from chatapp.engine import restore
from chatapp.hold.models import Hold
from chatapp.operations import migrating
from chatapp.operations.server import refresh_pages


class Command(BaseCommand):
    help = "Say whether Sayso is on hold after a restore, or end the hold."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--end", action="store_true", help="Let rules and grants approve every write again.")

    def handle(self, *, end: bool, **_: Any) -> None:
        migrating.migrate_existing()
        if not (hold := Hold.current()):
            self.stdout.write("Sayso is not on hold.")
        elif end:
            restore.end_hold(hold.pk, None)
            refresh_pages.nudge()
            self.stdout.write("The hold has ended.")
        else:
            self.stdout.write(f"{hold.summary} {Hold.REMEDY}")
