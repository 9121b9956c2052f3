"""The demo's store, accounts, rules and model."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from asgiref.sync import async_to_sync
from django.conf import settings
from django.core.management import CommandError

from chatapp.accounts.models import User
from chatapp.lib.child import Child
from chatapp.lib.digest import digest
from chatapp.lib.ports import free_port, is_free
from chatapp.operations.config import declaration
from chatapp.operations.config.apply import apply
from chatapp.providers.actions import delete_provider, save_provider
from chatapp.providers.kinds import BUILTIN
from chatapp.providers.models import Provider
from chatapp.servers.actions import forget_former_addresses, save_server
from chatapp.servers.listings import refresh_tools
from chatapp.servers.models import Server

START_SECONDS = 60


@contextmanager
def running() -> Iterator[Server | None]:
    """Yields the store, unless it was deleted. The sample data is made once, so what people change stays."""
    token = digest("sample store")
    # It takes the same port as last time if that is free, because a new address cancels the calls that wait.
    server = _registered(token)
    port = urlsplit(server.url).port if server else None
    if not port or not is_free(port):
        port = free_port()
    with running_store(settings.DATA_DIR / "store.sqlite3", port, token) as url:
        if not User.objects.exists():
            sample = Path(__file__).with_name("sample.yaml").read_bytes()
            apply(declaration.read(sample, {"STORE_URL": url, "STORE_TOKEN": token}))
        if server := _registered(token):
            if server.url != url:
                server.url = url
                save_server(server, None)
                forget_former_addresses(server, None)  # Any program may have that port now.
            async_to_sync(refresh_tools)(server)
        _choose_model()
        yield server


def _choose_model() -> None:
    if not Provider.objects.exists():
        save_provider(Provider(name=BUILTIN, kind=BUILTIN), None)
    elif with_key := Provider.objects.filter(from_environment=True).first():
        # Whoever starts again with OPENAI_API_KEY wants no download. A built-in model that they add later stays.
        for builtin in Provider.objects.filter(kind=BUILTIN, pk__lt=with_key.pk):
            delete_provider(builtin, None)


@contextmanager
def running_store(data_file: Path, port: int, token: str) -> Iterator[str]:
    """Run `chatapp.demo.store` in a child process. Yields its URL once it accepts connections."""
    log_file = data_file.with_suffix(".log")
    try:
        child = Child("chatapp.demo.store", {"data_file": str(data_file), "port": port, "token": token}, log_file)
    except OSError as error:
        raise CommandError(f"The sample store did not start: {error}.") from error
    deadline = threading.Timer(START_SECONDS, child.stop)
    deadline.start()
    try:
        answer = next(child.messages(), {"error": f"see {log_file}"})
        deadline.cancel()
        if answer["error"]:
            raise CommandError(f"The sample store did not start: {answer['error']}.")
        yield f"http://127.0.0.1:{port}/mcp"
    finally:
        deadline.cancel()
        child.stop()


def _registered(token: str) -> Server | None:
    return next((server for server in Server.objects.shared() if server.token == token), None)
