from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import ParamSpec, TypeVar

from asgiref.sync import sync_to_async

P = ParamSpec("P")
R = TypeVar("R")

# Channels runs all sync code on one thread, where one slow query stalls everyone. These threads also keep their
# database connections, since reopening SQLite costs more than most queries.
_pool = ThreadPoolExecutor(max_workers=8, thread_name_prefix="database")


async def in_thread(function: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
    """Run code that uses the database without blocking the event loop."""
    return await sync_to_async(function, thread_sensitive=False, executor=_pool)(*args, **kwargs)
