"""Telling a pooler such as PgBouncer from PostgreSQL itself. Behind one, a session may end with each transaction."""

from typing import Any

from django.db import connection


def is_pooled(session: Any) -> bool:
    """A pooler makes up the process id that it gives its client at the start."""
    return bool(session.execute("SELECT pg_backend_pid()").fetchone()[0] != session.info.backend_pid)


def database_is_pooled() -> bool:
    connection.ensure_connection()
    return is_pooled(connection.connection)
