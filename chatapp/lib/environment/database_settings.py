from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import dj_database_url
from django.core.exceptions import ImproperlyConfigured

MOST_CONNECTIONS = 20  # for each process
WAIT_SECONDS = 30  # for one of them


def database_settings(url: str, file: Path) -> dict[str, Any]:
    if not url:
        options = {
            # IMMEDIATE runs transactions one at a time, so what an action has read stays true until it commits.
            "transaction_mode": "IMMEDIATE",
            # FULL keeps a call's claim through a power cut; without the claim the call would be sent again.
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
            "timeout": 30,
        }
        return {"ENGINE": "chatapp.lib.sqlite", "NAME": file, "OPTIONS": options}
    try:
        parsed = dj_database_url.parse(url)
    except ValueError:
        parsed = {}
    if parsed.get("ENGINE") != "django.db.backends.postgresql" or not parsed.get("NAME"):
        raise ImproperlyConfigured(
            "DATABASE_URL must look like postgresql://user:password@host/database, with any special characters of the "
            "password percent-encoded."
        )
    # A connection that is asked for while the server restarts waits for it. The pool's own pauses would double each
    # time, so it is told to give up after one, and then to begin again.
    pool: dict[str, Any] = {"min_size": 1, "max_size": MOST_CONNECTIONS, "timeout": WAIT_SECONDS}
    pool |= {"reconnect_timeout": 1, "reconnect_failed": _try_again}
    options = {"connect_timeout": 10, **parsed.get("OPTIONS", {}), "pool": pool}
    return {**parsed, "ENGINE": "chatapp.lib.postgresql", "OPTIONS": options, "DISABLE_SERVER_SIDE_CURSORS": True}


def _try_again(pool: Any) -> None:
    """Left alone, a pool that has given up does nothing for those who wait, until someone else asks."""
    from psycopg_pool import PoolClosed, PoolTimeout

    if pool.get_stats()["requests_waiting"]:
        with suppress(PoolClosed, PoolTimeout):
            pool.putconn(pool.getconn(timeout=0.5))


def check_redis_url(url: str) -> None:
    """A raw / ? or # in the password would make a part of it the port, or the host."""
    with suppress(ValueError):
        parts = urlsplit(url)
        has_host = parts.hostname and parts.port != 0 and "@" not in parts.path + parts.query + parts.fragment
        if url.startswith("unix://") or (url.startswith(("redis://", "rediss://")) and has_host):
            return
    raise ImproperlyConfigured(
        "REDIS_URL must look like redis://host:6379, with any special characters of the password percent-encoded."
    )
