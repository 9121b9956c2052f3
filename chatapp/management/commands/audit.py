import signal
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser
from django.db import DatabaseError

from chatapp.audit import chain, keys, offline
from chatapp.lib import exports
from chatapp.lib.errors import Refused
from chatapp.operations import migrating
from chatapp.operations.keys import keyring


class Command(BaseCommand):
    help = "Verify or export the audit log, print the public key, or check a receipt."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        tasks = parser.add_subparsers(dest="task", required=True)
        verify = tasks.add_parser("verify", help="Name the first altered or missing row, or print the head.")
        verify.add_argument("--head", help="An earlier head, which the log must still hold. It detects a cut tail.")
        export = tasks.add_parser("export", help="Write the log to standard output.")
        export.add_argument("--format", choices=list(exports.TYPES), default="jsonl")
        tasks.add_parser("key", help="Print the public key that checks receipts.")
        offline.add_arguments(tasks.add_parser("check", help=offline.HELP))

    def handle(self, *, task: str, **options: Any) -> None:
        try:
            if task == "check":
                self.stdout.write(offline.report(options["receipt"], options["key"]))
                return
            keyring.check()
            # A mistyped data folder must not pass for a log that is whole.
            if not migrating.is_installed():
                raise CommandError(f"There is no audit log in {settings.DATA_DIR}. Check SAYSO_DATA_DIR.")
            if task == "verify":
                earlier = chain.START if options["head"] is None else chain.Head.parse(options["head"])
                head = chain.verify(earlier)
                self.stdout.write(f"The chain is whole. Rows: {head.row:,}\nHead: {head}")
            elif task == "export":
                for line in exports.lines(options["format"], chain.COLUMNS, map(chain.exported, chain.entries())):
                    self.stdout.write(line, ending="")
            else:
                self.stdout.write(keys.public_pem())
        except Refused as error:
            raise CommandError(error) from None
        except DatabaseError as error:
            raise CommandError(f"The database cannot be read: {error}.") from None
        except BrokenPipeError:
            raise SystemExit(128 + signal.SIGPIPE) from None
