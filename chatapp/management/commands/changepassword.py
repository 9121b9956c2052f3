import getpass
from typing import Any

from django.contrib.auth.management.commands import changepassword
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.core.management import CommandError

from chatapp.accounts import passwords
from chatapp.accounts.models import User
from chatapp.operations import migrating
from chatapp.operations.server import refresh_pages

TRIES = 3


class Command(changepassword.Command):
    """In place of Django's, which leaves no audit row, and saves the whole account as it was before its prompt."""

    requires_migrations_checks = False

    def handle(self, *args: Any, **options: Any) -> str | None:
        migrating.migrate_existing()
        username = options["username"] or getpass.getuser()
        user = User.objects.filter(username__iexact=username.strip()).first()
        if not user:
            raise CommandError(f"There is no user “{username}”.")
        user.set_password(self._ask(user))
        passwords.set_by_operator(user)
        refresh_pages.nudge()
        return f"The password of {user.username} is changed."

    def _ask(self, user: User) -> str:
        for _ in range(TRIES):
            password = getpass.getpass(f"New password for {user.username}: ")
            if getpass.getpass("The same again: ") != password:
                self.stderr.write("The two are not the same.")
                continue
            try:
                validate_password(password, user)
            except ValidationError as error:
                self.stderr.write("\n".join(error.messages))
                continue
            return password
        raise CommandError("The password stays as it was.")
