from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import ParamSpec, TypeVar

from asgiref.sync import sync_to_async
from django.db import connection

P = ParamSpec("P")
R = TypeVar("R")

# Channels runs all sync code on one thread, where one slow query stalls everyone. These threads also keep their
# SQLite connections, since reopening one costs more than most queries.
_pool = ThreadPoolExecutor(max_workers=8, thread_name_prefix="database")


async def in_thread(function: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
    """Run code that uses the database without blocking the event loop."""

    def run() -> R:
        try:
            return function(*args, **kwargs)
        finally:
            if connection.vendor == "postgresql":
                connection.close()  # back to the pool, where a connection that has died is replaced

    return await sync_to_async(run, thread_sensitive=False, executor=_pool)()
