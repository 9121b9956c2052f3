"""The rows that point at a row, such as a turn's responses, read by prepared queries."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import Any
from uuid import UUID

from django.db import models

from chatapp.lib import internals
from chatapp.lib.prepared import Prepared, Remembered


def related(row: models.Model, name: str) -> list[Any]:
    """As `row.<name>.all()`, which also uses what was prefetched.

    Callers in one transaction share the rows, which point back at the instance that asked last.
    """
    if (fetched := internals.prefetched(row, name)) is not None:
        return fetched
    key, of_one, _ = _queries(type(row), name)
    found = of_one(row.pk)
    for each in found:
        key.set_cached_value(each, row)
    return found


def prefetch(rows: Sequence[models.Model], *paths: str) -> None:
    """As Django's `prefetch_related_objects`, for foreign keys in reverse."""
    for path in paths:
        level = rows
        for name in path.split("__"):
            _fetch([row for row in level if internals.prefetched(row, name) is None], name)
            level = [each for row in level for each in related(row, name)]


def _fetch(rows: list[models.Model], name: str) -> None:
    if not rows:
        return
    key, _, of_many = _queries(type(rows[0]), name)
    found = defaultdict(list)
    for each in of_many([row.pk for row in rows]):
        found[getattr(each, key.attname)].append(each)
    for row in rows:
        for each in found[row.pk]:
            key.set_cached_value(each, row)
        internals.set_prefetched(row, name, found[row.pk])


@cache
def _queries(model: type[models.Model], name: str) -> tuple[Any, Remembered[..., Any], Prepared[..., Any]]:
    """The foreign key, and the query for one row and for many."""
    key = getattr(model, name).field
    kind: Any = UUID if isinstance(model._meta.pk, models.UUIDField) else int

    def of_one(pk: kind) -> Any:
        return key.model.objects.filter(**{key.name: pk})

    def of_many(pks: list[kind]) -> Any:
        return key.model.objects.filter(**{f"{key.name}__in": pks})

    return key, Remembered(of_one), Prepared(of_many)
