"""The processes that keep running: the server, which on one machine also runs the jobs, and a worker."""

import asyncio
import gc
import os
import resource
import signal
import socket
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.management import CommandError
from django.utils.module_loading import import_string

from chatapp import jobs, live
from chatapp.engine import recovery
from chatapp.engine.response import relay
from chatapp.jobs import registry, sweep
from chatapp.live import topics
from chatapp.operations import locks, migrating
from chatapp.operations.server import refresh_pages
from chatapp.providers import client, supervisor
from chatapp.providers.actions import reset_builtin
from chatapp.providers.environment import adopt_environment
from chatapp.servers.mcp import pool, spares

DRAIN_SECONDS = 20
MOST_OPEN_FILES = 65_536
HANDSHAKE_SECONDS = 60  # after Daphne's five, a busy server would drop the pages that it was about to admit


@contextmanager
def data_folder(host: str, port: int) -> Iterator[None]:
    """Bring the data up to date. One machine also holds it: a second server would take its calls for orphans."""
    with ExitStack() as stack:
        if not settings.SEVERAL_MACHINES:
            where = "this database. More processes need REDIS_URL" if settings.DATABASE_URL else settings.DATA_DIR
            stack.enter_context(locks.exclusive("serve", if_held=CommandError(f"Sayso is already running on {where}.")))
        try:
            socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
        except (OSError, OverflowError) as error:
            raise CommandError(f"Cannot listen on {host}, port {port}: {error}. Choose another with --port.") from None
        migrating.migrate()
        if not settings.SEVERAL_MACHINES:
            reset_builtin()
            recovery.after_restart()
        try:
            adopt_environment()
        except ValidationError as error:
            raise CommandError(f"OPENAI_API_KEY or OPENAI_BASE_URL cannot be used: {error.messages[0]}") from None
        yield


def run(host: str, port: int, welcome: str) -> None:
    """Serve until SIGINT or SIGTERM."""
    # Its native code speeds up what a websocket receives. Pages send nothing, and loading it takes memory.
    os.environ.setdefault("AUTOBAHN_USE_NVX", "0")
    # Importing Daphne installs its reactor, which must come before any other use of Twisted's.
    from daphne.endpoints import build_endpoint_description_strings
    from daphne.server import twisted_loop

    from chatapp.operations.server.daphne_server import DrainingServer

    import_module(settings.ROOT_URLCONF)  # or the first request would, after `_settle_in`
    background: list[asyncio.Task[None]] = []
    server = DrainingServer(
        import_string(settings.ASGI_APPLICATION),
        build_endpoint_description_strings(host=host, port=port),
        websocket_connect_timeout=HANDSHAKE_SECONDS,
        websocket_handshake_timeout=HANDSHAKE_SECONDS,
        ready_callable=lambda: background.extend(map(twisted_loop.create_task, [_work(welcome), _listen_to_slack()])),
        wind_down=lambda: _wind_down(background),
    )
    try:
        server.run()
    finally:
        supervisor.stop()
    if not server.listening_addresses:
        raise CommandError(f"Cannot listen on {host}, port {port}.")


async def _work(welcome: str) -> None:
    _settle_in()
    print(welcome, flush=True)
    if settings.SEVERAL_MACHINES:
        await _run_bridge()
    jobs.start()
    while True:
        jobs.submit("sweep")
        if refresh_pages.was_nudged():
            live.send(topics.EVERYONE, {"kind": "account"})
        await asyncio.sleep(sweep.SECONDS)


async def _listen_to_slack() -> None:
    if settings.SLACK:
        from chatapp.slack import socket_mode  # slack-sdk is an extra.

        await socket_mode.run()


async def _run_bridge() -> None:
    from chatapp.live.bridge import Bridge  # One machine has no use for the Redis client.

    await Bridge().run()


async def _wind_down(background: list[asyncio.Task[None]]) -> None:
    await jobs.stop(after=DRAIN_SECONDS)
    for task in background:
        task.cancel()
    await relay.checkpoint()
    await pool.close_all()
    await client.close()


async def run_worker() -> None:
    """Take any turn, call or notice until SIGINT or SIGTERM, which let the jobs under way finish first."""
    from chatapp.jobs import shared  # Procrastinate is installed as an app only on several machines

    jobs.start()
    _settle_in()
    bridge = asyncio.create_task(_run_bridge())
    worker = asyncio.create_task(shared.work())

    def stop() -> None:
        worker.cancel()
        registry.cancel_paused()

    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop)
    print("The worker is ready.", flush=True)
    await asyncio.wait([worker])
    await jobs.stop()
    await relay.checkpoint(after=0.1)  # time for the last events to go out
    bridge.cancel()
    await spares.close_all()
    await client.close()


def _settle_in() -> None:
    """Tune the interpreter for a process that streams. Call this once everything is imported."""
    _allow_more_open_files()
    # The event loop lets go of the interpreter at each read and write, and waits this long for it each time.
    sys.setswitchinterval(0.0005)
    # A full collection would walk every imported module, and hold up all streams while it did.
    gc.collect()
    gc.freeze()
    gc.set_threshold(10_000, 10, 2)  # What a stream leaves behind is old, so only a full collection frees it.


def _allow_more_open_files() -> None:
    """Each page, stream and request holds one or more, and a shell or systemd starts a process with 1,024."""
    soft, hard = (
        MOST_OPEN_FILES if limit == resource.RLIM_INFINITY else limit
        for limit in resource.getrlimit(resource.RLIMIT_NOFILE)
    )
    if soft < (wanted := min(hard, MOST_OPEN_FILES)):
        with suppress(ValueError, OSError):  # macOS can have a lower limit of its own.
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
