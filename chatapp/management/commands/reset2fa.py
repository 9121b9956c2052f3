from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from chatapp.accounts import two_factor
from chatapp.accounts.models import User
from chatapp.operations import migrating


class Command(BaseCommand):
    help = "Turn off two-factor sign-in for someone who has lost both their authenticator and their recovery codes."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("username")

    def handle(self, *, username: str, **_: Any) -> None:
        migrating.migrate_existing()
        user = User.objects.filter(username__iexact=username.strip()).first()
        if not user or not two_factor.is_on(user):
            raise CommandError(f"There is no user “{username}” with two-factor sign-in.")
        two_factor.turn_off(user, None)
        self.stdout.write(f"{user.username} now signs in without a code.")
