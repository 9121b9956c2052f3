from collections.abc import Callable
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


def page(rows: QuerySet[Any], window: Window, present: Callable[[Any], dict[str, Any]]) -> dict[str, Any]:
    return {"items": [present(row) for row in rows[window.offset :][: window.limit]], "count": rows.count()}
