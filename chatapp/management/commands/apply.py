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
        parser.add_argument(
            "--prune", action="store_true", help="Remove the rules that an earlier file named and this one lacks."
        )
        parser.add_argument(
            "--check",
            action="store_true",
            help="Judge the file by itself, with no data folder. Exit with 1 on a failed test, a warning, or a rule "
            "that could not be checked.",
        )
        parser.add_argument(
            "--save-listings",
            action="store_true",
            help="With --check: list each server, and write its tools to the file that its `listing` names.",
        )

    def handle(self, *, file: Path, dry_run: bool, prune: bool, check: bool, save_listings: bool, **_: Any) -> None:
        if save_listings and not check:
            raise CommandError("--save-listings goes with --check.")
        if check and prune:
            raise CommandError("--check knows nothing of what is stored. To see what --prune would do, use --dry-run.")
        if check:
            self._check(file, save_listings)
            return
        try:
            declared = _read(file, without_secrets=False)
            migrating.migrate()
            report = apply(declared, dry_run=dry_run, prune=prune)
            refresh_pages.nudge()
        except (OSError, Refused) as error:
            raise CommandError(f"{file} was not applied.\n{error}") from None
        self.stdout.write("\n".join([*report, *(["Dry run: nothing was changed."] if dry_run else [])]))

    def _check(self, file: Path, save_listings: bool) -> None:
        from chatapp.operations.config import checking  # It loads the MCP SDK.

        # `cli` gives a check a folder of its own. Started in any other way, it would change the real installation.
        if migrating.is_installed():
            raise CommandError("Run a check as `sayso apply FILE --check`.")
        try:
            declared = _read(file, without_secrets=True)
            checking.make_tables()
            findings = checking.check(declared, save_listings=save_listings)
        except (OSError, Refused) as error:
            raise CommandError(f"{file} did not pass.\n{error}") from None
        self.stdout.write("\n".join([*findings.done, *findings.problems]))
        if findings.problems:
            raise CommandError(f"{file} did not pass.")


def _read(file: Path, *, without_secrets: bool) -> declaration.Declaration:
    with file.open("rb") as source:
        content = source.read(declaration.LARGEST_FILE + 1)
    return declaration.read(content, os.environ, file.parent, without_secrets=without_secrets)
