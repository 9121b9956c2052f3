from typing import Any

from django.core.management import BaseCommand

from chatapp.chats.history import indexing
from chatapp.operations import migrating


class Command(BaseCommand):
    help = "Make the search index again from the chats."
    requires_system_checks = []

    def handle(self, **_: Any) -> None:
        migrating.migrate_existing()
        self.stdout.write(f"Chats indexed: {indexing.rebuild():,}")
