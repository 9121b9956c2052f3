from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandParser

from chatapp.operations.backups.envelope import passphrase
from chatapp.operations.backups.errors import explained
from chatapp.operations.backups.taking import take


class Command(BaseCommand):
    help = "Write the data, files and keys to one file, while Sayso runs. SAYSO_BACKUP_PASSPHRASE encrypts it."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *, file: Path, **_: Any) -> None:
        with explained(f"{file} was not written."):
            missing = take(file.resolve(), passphrase())
        self.stdout.write(f"Backed up to {file} ({file.stat().st_size:,} bytes).")
        if missing:
            self.stderr.write(
                f"warning: Files left out, since the storage does not have them: {missing:,}. Unless they were "
                "deleted just now, check SAYSO_DATA_DIR and SAYSO_FILE_STORAGE."
            )
        if not passphrase():
            self.stderr.write(
                "warning: It is not encrypted, and holds every chat and the keys to every stored credential. "
                "Only your user can read the file, so guard any copy as well. "
                "Set SAYSO_BACKUP_PASSPHRASE to encrypt it."
            )
