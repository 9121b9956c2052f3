import io
import re
import sys
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from chatapp.operations import migrating
from chatapp.operations.config.export import Export


class Command(BaseCommand):
    help = "Write today's set-up as a file for `sayso apply`, with each secret as ${NAME}."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, nargs="?", help="by default, standard output")
        parser.add_argument(
            "--listings", type=Path, metavar="FOLDER", help="Also save each server's tools there, for apply --check."
        )

    def handle(self, *, file: Path | None, listings: Path | None, **_: Any) -> None:
        migrating.migrate_existing()
        if file == Path("-"):
            file = None
        try:
            if file and file.is_file() and re.search(rb"(?mi)^tests:", file.read_bytes()):
                raise CommandError(f"{file} has tests, which Sayso does not store. Export to another file.")
            export = Export(file.parent if file else Path(), listings)
            if file:
                file.write_text(export.text, encoding="utf-8")
        except OSError as error:
            raise CommandError(f"The export was not written. {error}") from None
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")  # `apply` would not read a file in the locale's encoding.
        self.stdout.write(f"Exported to {file}." if file else export.text)
        for warning in export.warnings:
            self.stderr.write(f"warning: {warning}")
        if export.variables:
            self.stderr.write(f"To apply it, set {', '.join(export.variables)}. Its first lines say what each is.", str)
