from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from chatapp.accounts.models import User
from chatapp.accounts.tokens import create_token
from chatapp.operations import migrating


class Command(BaseCommand):
    help = "Print a new API token that acts as this user."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("username")

    def handle(self, *, username: str, **_: Any) -> None:
        migrating.migrate_existing()
        user = User.objects.filter(username__iexact=username.strip(), is_active=True).first()
        if not user:
            raise CommandError(f"There is no active user “{username}”.")
        self.stdout.write(create_token(user))
