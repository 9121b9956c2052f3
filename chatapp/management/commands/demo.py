from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandParser
from django.urls import reverse

from chatapp.accounts import links
from chatapp.demo import first_calls, sample
from chatapp.operations.server import serving

HOST = "127.0.0.1"
FIRST_ACCOUNT = "finance-1"  # It reviews both sample calls, so it sees their previews.


class Command(BaseCommand):
    help = "Serve with a sample store, accounts and rules, in a data folder of its own, on this machine only."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--port", type=int, default=8000)

    def handle(self, *, port: int, **_: Any) -> None:
        settings.SERVED_URL = f"http://{HOST}:{port}"
        link = settings.SERVED_URL + reverse("demo_enter", args=[links.secret_for("demo"), FIRST_ACCOUNT])
        welcome = (
            f"\nThe Sayso demo is running. Open this link, which needs no model and no password:\n\n  {link}\n\n"
            f"The demo's data is in {settings.DATA_DIR}. Ctrl-C stops it.\n"
        )
        print("Starting the demo. The first time, it takes a moment to set up its data.", flush=True)
        with serving.data_folder(HOST, port), sample.running() as store:
            if store:
                first_calls.make(store, HOST, port)
            serving.run(HOST, port, welcome)
