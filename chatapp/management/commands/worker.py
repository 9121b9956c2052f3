import asyncio
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError

from chatapp.operations import migrating


class Command(BaseCommand):
    help = "Run turns, calls and notices, in the several-machines deployment."
    requires_system_checks = []

    def handle(self, **_: Any) -> None:
        if not settings.SEVERAL_MACHINES:
            raise CommandError("A worker needs DATABASE_URL and REDIS_URL. Without them, `sayso serve` does its work.")
        from chatapp.operations.server import worker  # Procrastinate is installed as an app only on several machines

        migrating.migrate()
        asyncio.run(worker.work(lambda: print("The worker is ready.", flush=True)))
