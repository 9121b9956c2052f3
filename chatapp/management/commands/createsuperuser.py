from typing import Any

from django.contrib.auth.management.commands import createsuperuser

from chatapp.operations import migrating


class Command(createsuperuser.Command):
    """Django's, once the keys are known to be right: it writes an audit row."""

    def handle(self, *args: Any, **options: Any) -> None:
        migrating.migrate()
        super().handle(*args, **options)
