"""Queries that are built and compiled once. For a small one that is nine tenths of what Django spends on it.

They are for the reads that every message or click makes. Nothing of their results is kept.
"""

import copy
import inspect
from collections.abc import Callable
from datetime import datetime
from functools import cached_property
from typing import Any, Generic, ParamSpec, TypeVar, get_type_hints
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connections, models

P = ParamSpec("P")
R = TypeVar("R")

_FIELDS: dict[type, Any] = {
    int: models.BigIntegerField(),
    str: models.TextField(),
    UUID: models.UUIDField(),
    datetime: models.DateTimeField(),
}


class _Slot(models.Expression):
    def __init__(self, position: int, kind: Any) -> None:
        super().__init__(_FIELDS.get(kind) or kind._meta.pk)
        self.position = position

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        return "%s", [self]

    def filled(self, arguments: tuple[Any, ...], connection: Any) -> Any:
        value = getattr(arguments[self.position], "pk", arguments[self.position])
        if value is None:  # where Django would have written IS NULL
            raise ValueError("A prepared query cannot compare with None.")
        return self.output_field.get_db_prep_value(value, connection)


class Prepared(Generic[P, R]):
    """Decorates a function that returns a queryset.

    The function runs once, on stand-ins for its arguments, which it can only use as values in filters. Anything else
    that it reads, such as the time, is fixed from then on. Each argument is annotated as a model or one of `_FIELDS`.
    """

    def __init__(self, build: Callable[P, models.QuerySet[Any, R]]) -> None:
        self.build = build

    def __call__(self, *arguments: P.args, **_: P.kwargs) -> list[R]:
        template, compiled, sql, parameters = self._compiled
        compiler, queryset = copy.copy(compiled), template.all()
        compiler.connection = connection = connections[DEFAULT_DB_ALIAS]
        values = [each.filled(arguments, connection) if isinstance(each, _Slot) else each for each in parameters]
        compiler.as_sql = lambda: (sql, values)
        queryset.query.get_compiler = lambda *_, **__: compiler
        return list(queryset)

    def first(self, *arguments: P.args, **named: P.kwargs) -> R | None:
        return next(iter(self(*arguments, **named)), None)

    @cached_property
    def _compiled(self) -> tuple[Any, Any, str, list[Any]]:
        build: Callable[..., Any] = self.build
        kinds = get_type_hints(build)
        template = build(*(_Slot(at, kinds[name]) for at, name in enumerate(inspect.signature(build).parameters)))
        compiler = template.query.clone().get_compiler(DEFAULT_DB_ALIAS)
        sql, parameters = compiler.as_sql()
        converters = compiler.get_converters([column for column, _, _ in compiler.select[: compiler.col_count]])
        compiler.get_converters = lambda _: converters
        return template, compiler, sql, parameters
