from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from django.db.models import QuerySet
from ninja import Schema
from pydantic import Field

T = TypeVar("T")


class Window(Schema):
    limit: int = Field(100, ge=1, le=500)
    offset: int = Field(0, ge=0, le=10**9)


class Page(Schema, Generic[T]):
    items: list[T]
    count: int


def page(
    rows: QuerySet[Any] | Sequence[Any], window: Window, present: Callable[[Any], Any] = lambda row: row
) -> dict[str, Any]:
    count = rows.count() if isinstance(rows, QuerySet) else len(rows)
    return {"items": [present(row) for row in rows[window.offset :][: window.limit]], "count": count}
