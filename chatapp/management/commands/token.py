from datetime import timedelta
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from chatapp.accounts import auditors
from chatapp.accounts.models import Scope, User
from chatapp.accounts.tokens import create_token
from chatapp.lib import durations
from chatapp.lib.errors import Refused
from chatapp.operations import migrating

LONGEST_LIFE = timedelta(days=36_500)


class Command(BaseCommand):
    help = "Print a new token that acts as this user, for the API or for an agent."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("username")
        parser.add_argument(
            "--scope",
            action="append",
            help="read, chat, decide or manage (by default all four); or tools alone, for an agent. "
            "Repeat it, or use commas.",
        )
        parser.add_argument("--name", help="what will use the token; an agent needs one")
        parser.add_argument("--expires", metavar="TIME", help="such as 90d; by default never")

    def handle(
        self, *, username: str, scope: list[str] | None, name: str | None, expires: str | None, **_: Any
    ) -> None:
        scopes = None if scope is None else " ".join(scope).replace(",", " ").split()
        if scopes == [Scope.TOOLS] and name is None:
            raise CommandError("Give the agent a --name. Cards and receipts show it.")
        life = None if expires is None else _life(expires)
        migrating.migrate_existing()
        user = User.objects.filter(username__iexact=username.strip(), is_active=True).first()
        if not user:
            raise CommandError(f"There is no active user “{username}”.")
        if user.is_auditor and scopes is None:
            scopes = [Scope.READ]
        if user.is_auditor and set(scopes or ()) != {Scope.READ}:
            raise CommandError(auditors.TOKENS_ONLY_READ)
        try:
            self.stdout.write(create_token(user, "sayso token" if name is None else name, scopes, life))
        except Refused as refusal:
            raise CommandError(refusal) from None


def _life(text: str) -> timedelta:
    try:
        life = durations.parse(text)
    except ValueError as error:
        raise CommandError(f"--expires: {error}") from None
    if not timedelta(0) < life <= LONGEST_LIFE:
        raise CommandError("--expires: Give a time above zero and within 100 years, or leave it out for no expiry.")
    return life
