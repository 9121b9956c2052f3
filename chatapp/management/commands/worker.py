import asyncio
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError

from chatapp.operations import migrating
from chatapp.operations.server import serving


class Command(BaseCommand):
    help = "Run turns, calls and notices, in the several-machines deployment."
    requires_system_checks = []

    def handle(self, **_: Any) -> None:
        if not settings.SEVERAL_MACHINES:
            raise CommandError("A worker needs DATABASE_URL and REDIS_URL. Without them, `sayso serve` does its work.")
        migrating.migrate()
        asyncio.run(serving.run_worker())
