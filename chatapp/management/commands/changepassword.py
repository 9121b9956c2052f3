import getpass
from typing import Any

from django.contrib.auth.management.commands import changepassword

from chatapp.accounts.models import User
from chatapp.audit.actions import record
from chatapp.operations import migrating, nudging


class Command(changepassword.Command):
    """Django's, with an audit row: whoever sets a reviewer's password can vote as them."""

    requires_migrations_checks = False

    def handle(self, *args: Any, **options: Any) -> str | None:
        migrating.migrate_existing()
        report = super().handle(*args, **options)
        record("user.password_set", User.objects.get(username=options["username"] or getpass.getuser()))
        nudging.nudge()
        return report
