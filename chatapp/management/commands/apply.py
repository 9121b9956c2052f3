import os
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from chatapp.lib.errors import Refused
from chatapp.operations import migrating
from chatapp.operations.config import declaration
from chatapp.operations.config.apply import apply
from chatapp.operations.server import refresh_pages


class Command(BaseCommand):
    help = "Create or update what a YAML file declares, such as users, providers, servers and rules, all or nothing."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--dry-run", action="store_true", help="Say what would change, and change nothing.")

    def handle(self, *, file: Path, dry_run: bool, **_: Any) -> None:
        try:
            with file.open("rb") as source:
                declared = declaration.read(source.read(declaration.LARGEST_FILE + 1), os.environ, file.parent)
            migrating.migrate()
            report = apply(declared, dry_run=dry_run)
            refresh_pages.nudge()
        except (OSError, Refused) as error:
            raise CommandError(f"{file} was not applied.\n{error}") from None
        self.stdout.write("\n".join([*report, *(["Dry run: nothing was changed."] if dry_run else [])]))
