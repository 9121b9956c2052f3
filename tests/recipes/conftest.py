import pytest
from django.utils import timezone

from chatapp.servers.models import Server


@pytest.fixture
def listed(direct):
    """Makes a shared server with these tools, to which nothing connects."""

    def make(tools, label="db", **fields):
        fields = fields or {"url": f"{direct.ledger.url}/{label}"}
        server = Server.objects.create(label=label, listed_at=timezone.now(), is_pinned=True, **fields)
        for each in tools:
            server.tools.create(
                name=each["name"],
                description=each["description"],
                input_schema=each["inputSchema"],
                annotations=each.get("annotations", {}),
            )
        return server

    return make
