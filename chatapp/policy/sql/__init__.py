"""What a piece of SQL would do, as far as its text tells: the function behind `sql()` in a rule."""

import hashlib
import threading
from collections import OrderedDict

from chatapp.policy.errors import Unclear
from chatapp.policy.sql.reading import DIALECTS, KINDS, NotUnderstood, Reading

__all__ = ["DIALECTS", "KINDS", "LONGEST", "Reading", "count_query", "read"]

LONGEST = 100_000  # characters
REMEMBERED = 10_000  # readings

_readings: OrderedDict[bytes, Reading] = OrderedDict()
_lock = threading.Lock()


def read(text: str, dialect: str) -> Reading:
    """Recent readings are remembered, so a caller can parse before it takes a lock and ask again inside."""
    if dialect not in DIALECTS:
        raise Unclear("the SQL dialect is not postgres, mysql or sqlite")
    if not isinstance(text, str):
        raise Unclear("the SQL is not text")
    if len(text) > LONGEST:
        raise Unclear(f"the SQL is longer than {LONGEST:,} characters")

    key = hashlib.sha256(f"{dialect} {text}".encode(errors="surrogatepass")).digest()
    with _lock:
        reading = _readings.get(key)
    if reading is None:
        reading = parse(text, dialect)
    with _lock:
        _readings[key] = reading
        _readings.move_to_end(key)
        if len(_readings) > REMEMBERED:
            _readings.popitem(last=False)

    if reading.statements == 0:
        raise Unclear("the SQL holds no statement")
    return reading


def count_query(text: str, dialect: str) -> str | None:
    """A read that counts the rows of one UPDATE or DELETE, or None. It can be long, so it is not remembered."""
    from chatapp.policy.sql.counting import write_count

    statement = read(text, dialect)
    if statement.kind != "write" or statement.statements != 1:
        return None
    try:
        query = write_count(text, dialect)
        count = read(query, dialect)
    except (NotUnderstood, Unclear):
        return None
    if count.kind != "read" or count.statements != 1 or not count.tables:
        return None
    return query


def parse(text: str, dialect: str) -> Reading:
    """All the work that `read` remembers."""
    from chatapp.policy.sql.statements import read_all  # sqlglot is loaded only where a rule uses it.

    return read_all(text, dialect)


def forget() -> None:
    with _lock:
        _readings.clear()
