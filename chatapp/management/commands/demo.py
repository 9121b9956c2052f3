from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandParser
from django.urls import reverse

from chatapp.accounts import links
from chatapp.demo import sample
from chatapp.operations.server import serving

HOST = "127.0.0.1"


class Command(BaseCommand):
    help = "Serve with a sample store, accounts and rules, in a data folder of its own, on this machine only."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--port", type=int, default=8000)

    def handle(self, *, port: int, **_: Any) -> None:
        settings.SERVED_URL = f"http://{HOST}:{port}"

        def link(username: str) -> str:
            return f"{settings.SERVED_URL}{reverse('demo_enter', args=[links.secret_for('demo'), username])}"

        welcome = (
            f"\nThe Sayso demo is running. Sign in as support:\n\n  {link('support')}\n\n"
            f"To approve from a second browser, as finance-1:\n\n  {link('finance-1')}\n\n"
            "A refund over 500 also needs finance-2. Switch accounts at the bottom of the sidebar.\n"
            f"Its data is in {settings.DATA_DIR}. Ctrl-C stops it.\n"
        )
        with serving.data_folder(HOST, port), sample.running():
            serving.run(HOST, port, welcome)
