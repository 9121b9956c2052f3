from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand

from chatapp.operations.backups.envelope import passphrase
from chatapp.operations.backups.errors import explained
from chatapp.operations.backups.restoring import restore


class Command(BaseCommand):
    help = "Restore a backup into an empty data folder and database, all or nothing. It sends nothing."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *, file: Path, **_: Any) -> None:
        with explained(f"{file} was not restored."):
            self.stdout.write("\n".join(restore(file, passphrase())))
