import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from django.core.management import CommandError
from django.db import Error, connection

from chatapp.lib import disk
from chatapp.lib.errors import Refused


@contextmanager
def explained(what_failed: str) -> Iterator[None]:
    try:
        yield
    except Refused as error:
        raise CommandError(f"{what_failed} {error}") from None
    except OSError as error:
        advice = " Make room and run it again." if disk.is_full(error) else ""
        place = f" ({error.filename})" if error.filename else ""
        raise CommandError(f"{what_failed} {error.strerror or error}{place}.{advice}") from None
    except (Error, sqlite3.Error, connection.Database.Error) as error:  # type: ignore[attr-defined]
        # Later lines can quote a row.
        raise CommandError(f"{what_failed} The database said: {str(error).splitlines()[0]}") from None
