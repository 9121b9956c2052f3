from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandParser
from django.urls import reverse

from chatapp.accounts import links
from chatapp.accounts.actions import has_admin
from chatapp.operations.server import serving


class Command(BaseCommand):
    help = "Migrate and serve. With no admin yet, print a one-time set-up link."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default="127.0.0.1")
        parser.add_argument("--port", type=int, default=8000)

    def handle(self, *, host: str, port: int, **_: Any) -> None:
        everywhere = host in ("0.0.0.0", "::")
        name = "localhost" if everywhere else f"[{host}]" if ":" in host else host
        settings.ALLOWED_HOSTS.append(name)
        settings.SERVED_URL = f"http://{name}:{port}"
        address = settings.PUBLIC_URL or settings.SERVED_URL
        with serving.data_folder(host, port):
            lines = [f"Sayso is at {address}/", f"Its data is in {settings.DATA_DIR}"]
            if everywhere and not settings.PUBLIC_URL:
                lines.append(
                    "Set SAYSO_URL to the address that others will use. Until then only localhost is answered."
                )
            if not has_admin():
                lines.append(f"Create the first admin: {address}{reverse('setup', args=[links.secret_for('setup')])}")
            serving.run(host, port, "\n".join(lines))
