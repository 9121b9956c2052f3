from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser

from chatapp.lib.errors import Refused
from chatapp.operations import locks, migrating
from chatapp.operations.keys import keyring, rotation
from chatapp.operations.server import refresh_pages

TASKS = {
    "status": "List the keys, and how many secrets each holds.",
    "add": "Add an encryption key that nothing uses yet, to be copied to other machines before `rotate`.",
    "rotate": "Change to a new encryption key, and encrypt every secret again. It also finishes an interrupted run.",
    "retire": "Remove the old encryption keys.",
    "replace-signing": "Replace the signing key. This signs everyone out.",
}


class Command(BaseCommand):
    help = "Rotate and retire the keys in keys.json."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        tasks = parser.add_subparsers(dest="task", required=True)
        for name, words in TASKS.items():
            tasks.add_parser(name, help=words)

    def handle(self, *, task: str, **_: Any) -> None:
        migrating.migrate_existing()
        try:
            with locks.exclusive("keys", if_held=CommandError("Another `sayso keys` is running.")):
                keyring.check()
                self.stdout.write(self._do(task))
        except Refused as error:
            raise CommandError(error) from None
        except OSError as error:
            raise CommandError(f"{settings.KEYS_FILE} was not changed: {error}") from None

    def _do(self, task: str) -> str:
        copy = " Copy keys.json to every machine that does not share this data folder." * settings.SEVERAL_MACHINES
        if task == "add":
            return f"Key {rotation.add()} is ready.{copy} Then run `sayso keys rotate`."
        if task == "rotate":
            key, count = rotation.rotate()
            return (
                f"Key {key} is in use. Secrets encrypted again: {count:,}. Back up keys.json, then `sayso keys retire`."
            )
        if task == "retire":
            count = rotation.retire()
            return f"Old keys removed: {count}.{copy * bool(count)}"
        if task == "replace-signing":
            key = rotation.replace_signing()
            refresh_pages.nudge()
            return f"The signing key is now {key}, and everyone is signed out.{copy} Restart Sayso to use it."
        return "\n".join(rotation.status())
