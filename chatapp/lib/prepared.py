"""Queries that are built and compiled once. For a small one that is nine tenths of what Django spends on it.

They are for the reads that every message or click makes. `rows` has the same for writes.
"""

import inspect
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import cached_property, lru_cache
from types import UnionType
from typing import Any, Generic, ParamSpec, TypeVar, get_args, get_type_hints
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connections, models

from chatapp.lib import results

P = ParamSpec("P")
R = TypeVar("R")

LONGEST_LIST = 256  # A query with a longer one is built each time, which then costs little beside its rows.

_FIELDS: dict[type, Any] = {
    int: models.BigIntegerField(),
    str: models.TextField(),
    UUID: models.UUIDField(),
    datetime: models.DateTimeField(),
}


class _Slot(models.Expression):
    """Stands for an argument, or for one entry of an argument that is a list."""

    def __init__(self, position: int, kind: Any, entry: int | None = None) -> None:
        super().__init__(_FIELDS.get(kind) or kind._meta.pk)
        self.position, self.entry = position, entry

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        return "%s", [self]

    def fill(self, arguments: Sequence[Any], connection: Any) -> Any:
        value = arguments[self.position]
        if self.entry is not None:
            value = value[self.entry % len(value)]  # A list is padded with its own entries.
        value = getattr(value, "pk", value)
        if value is None:  # where Django would have written IS NULL
            raise ValueError("A prepared query cannot compare with None.")
        return self.output_field.get_db_prep_value(value, connection)


class _ListSlot(_Slot):
    def __init__(self, position: int, kind: Any, size: int) -> None:
        super().__init__(position, kind)
        self._entries = [_Slot(position, kind, entry) for entry in range(size)]

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        return f"({', '.join(['%s'] * len(self._entries))})", self._entries


class _Statement:
    """A queryset's SQL, and the way from its rows to its results."""

    def __init__(self, queryset: models.QuerySet[Any, Any]) -> None:
        compiler: Any = queryset.query.clone().get_compiler(DEFAULT_DB_ALIAS)
        self._sql, self._parameters = compiler.as_sql()
        self.tables = frozenset(re.findall(r'(?:FROM|JOIN) "(\w+)"', self._sql))
        self._read = results.reader(queryset, compiler)

    def run(self, arguments: Sequence[Any]) -> list[Any]:
        connection = connections[DEFAULT_DB_ALIAS]
        values = [each.fill(arguments, connection) if type(each) is _Slot else each for each in self._parameters]
        with connection.cursor() as cursor, connection.wrap_database_errors:
            cursor.execute(self._sql, values)
            rows = cursor.cursor.fetchall()
        return [self._read(row, connection) for row in rows]


class Prepared(Generic[P, R]):
    """Decorates a function that returns a queryset, without prefetches or annotated instances.

    The function runs once, on stand-ins for its arguments, which it can only use as values in filters. Anything else
    that it reads, such as the time, is fixed from then on. Each argument is annotated as a model, as one of `_FIELDS`,
    or as a list of either for `__in`. One that is annotated `| None` reaches the function as None if it is.
    """

    def __init__(self, build: Callable[P, models.QuerySet[Any, R]]) -> None:
        self.build = build
        self._statements: dict[tuple[int | None, ...], _Statement] = {}

    def __call__(self, *arguments: P.args, **named: P.kwargs) -> list[R]:
        statement = self._statement(arguments)
        return statement.run(arguments) if statement else list(self.build(*arguments, **named))

    def first(self, *arguments: P.args, **named: P.kwargs) -> R | None:
        return next(iter(self(*arguments, **named)), None)

    @cached_property
    def kinds(self) -> list[Any]:
        hints = get_type_hints(self.build)
        return [hints[name] for name in inspect.signature(self.build).parameters]

    def _statement(self, arguments: Sequence[Any]) -> _Statement | None:
        """Lists share one up to each power of two."""
        shape: list[int | None] = []
        for each, kind in zip(arguments, self.kinds, strict=True):
            if type(each) is list:
                if not 0 < len(each) <= LONGEST_LIST:
                    return None
                shape.append(2 ** (len(each) - 1).bit_length())
            else:
                shape.append(None if each is None and type(kind) is UnionType else 0)
        key = tuple(shape)
        if key not in self._statements:
            build: Callable[..., Any] = self.build
            self._statements[key] = _Statement(build(*self._stand_ins(key)))
        return self._statements[key]

    def _stand_ins(self, shape: tuple[int | None, ...]) -> Iterator[Any]:
        for position, (kind, size) in enumerate(zip(self.kinds, shape, strict=True)):
            if size is None:
                yield None
            elif size:
                yield _ListSlot(position, get_args(kind)[0], size)
            else:
                yield _Slot(position, get_args(kind)[0] if type(kind) is UnionType else kind)


class Remembered(Prepared[P, R]):
    """A prepared query that a transaction makes only once, until it writes to one of the query's tables.

    Its callers then share the instances, so none may change one without saving it. No argument is a list.
    """

    def __call__(self, *arguments: P.args, **named: P.kwargs) -> list[R]:
        known, statement = _memory.known, self._statement(arguments)
        if known is None or not statement:
            return super().__call__(*arguments, **named)
        key = (statement, *(getattr(each, "pk", each) for each in arguments))
        if key not in known:
            known[key] = statement.run(arguments)
        return known[key].copy()


class _Memory(threading.local):
    known: dict[tuple[Any, ...], list[Any]] | None = None  # by statement and arguments


_memory = _Memory()


@contextmanager
def remembering() -> Iterator[None]:
    """Around work for which each `Remembered` read stays true: a transaction with its locks, or drawing one page."""
    if _memory.known is not None:
        yield
        return
    _memory.known = {}
    try:
        with connections[DEFAULT_DB_ALIAS].execute_wrapper(_forget_what_changes):
            yield
    finally:
        _memory.known = None


def forget() -> None:
    """After a wait for a lock, during which its holder may have changed what was read."""
    if _memory.known:
        _memory.known.clear()


def _forget_what_changes(execute: Callable[..., Any], sql: str, *rest: Any) -> Any:
    if (known := _memory.known) and not sql.startswith(("SELECT", "SAVEPOINT", "RELEASE")):
        table = _table_written(sql[:100])
        for key in [key for key in known if not table or table in key[0].tables]:
            del known[key]
    return execute(sql, *rest)


@lru_cache(maxsize=512)
def _table_written(opening: str) -> str:
    """Empty for any other statement, such as a rollback. It could change anything."""
    found = re.match(r'(?:INSERT(?: OR IGNORE)? INTO|UPDATE|DELETE FROM) "(\w+)"', opening)
    return found[1] if found else ""
