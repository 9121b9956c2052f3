"""Recognising a database that is away for now, as opposed to one that refuses a query."""

from django.db import Error, InterfaceError, OperationalError, connection

# A lost connection, a shutdown or start, a standby that is not yet promoted, no free connection, and a frozen lock.
_OF_POSTGRESQL = ("08", "57P", "25006", "53300", "25P03", "55P03")


def is_outage(error: BaseException | None) -> bool:
    """Whether this error, or one that led to it, will pass when the database is back."""
    while error:
        if isinstance(error, Error) and _is_passing(error):
            return True
        error = error.__cause__ or error.__context__
    return False


def _is_passing(error: Error) -> bool:
    if connection.vendor == "sqlite":
        return "database is locked" in str(error)
    if state := getattr(error.__cause__, "sqlstate", None):
        return bool(state.startswith(_OF_POSTGRESQL))
    return isinstance(error, OperationalError | InterfaceError)  # the driver's own, so no server has answered
