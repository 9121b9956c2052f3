"""The demo's store, accounts, rules, model and first call."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from asgiref.sync import async_to_sync
from django.conf import settings

from chatapp.accounts.models import User
from chatapp.calls.by_hand import run_by_hand
from chatapp.demo.store import SampleStore
from chatapp.lib.digest import digest
from chatapp.lib.ports import free_port, is_free
from chatapp.operations.config import declaration
from chatapp.operations.config.apply import apply
from chatapp.providers.actions import save_provider
from chatapp.providers.kinds import BUILTIN
from chatapp.providers.models import Provider
from chatapp.servers.actions import forget_former_addresses, save_server
from chatapp.servers.listings import refresh_tools
from chatapp.servers.models import Server


@contextmanager
def running() -> Iterator[None]:
    """The sample data is made once, so what people change in the demo stays."""
    token = digest("sample store")
    # It takes the same port as last time if that is free, because a new address cancels the calls that wait.
    server = _registered(token)
    port = urlsplit(server.url).port if server else None
    if not port or not is_free(port):
        port = free_port()
    store = SampleStore(settings.DATA_DIR / "store.sqlite3", port, token)
    store.start()
    try:
        if is_new := not User.objects.exists():
            sample = Path(__file__).with_name("sample.yaml").read_bytes()
            apply(declaration.read(sample, {"STORE_URL": store.url, "STORE_TOKEN": token}))
        if server := _registered(token):
            if server.url != store.url:
                server.url = store.url
                save_server(server, None)
                forget_former_addresses(server, None)  # Any program may have that port now.
            async_to_sync(refresh_tools)(server)
        if not Provider.objects.exists():
            save_provider(Provider(name=BUILTIN, kind=BUILTIN), None)
        if is_new and server and server.listed_at:
            # Something to approve while the model is still on its way.
            run_by_hand(User.objects.get(username="support"), server, "set_price", {"sku": "HOOD-01", "price": 99})
        yield
    finally:
        store.stop()


def _registered(token: str) -> Server | None:
    return next((server for server in Server.objects.shared() if server.token == token), None)
