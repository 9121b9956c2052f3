"""What routes share: the request, and what bodies and answers are made of."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Annotated, Any, Generic, TypeVar

import ninja
from django.db.models import QuerySet
from django.http import HttpRequest
from pydantic import BeforeValidator, ConfigDict, Field

from chatapp.accounts.models import User
from chatapp.lib.errors import Forbidden

T = TypeVar("T")
Name = Annotated[str, BeforeValidator(str)]  # In an answer, a person, group, server, model or rule stands as its name.
TextOrNull = Annotated[str | None, BeforeValidator(lambda text: text or None)]  # An empty text is answered as null.
Seconds = Annotated[float, BeforeValidator(timedelta.total_seconds)]


class ApiRequest(HttpRequest):
    auth: User


def check_admin(user: User) -> None:
    if not user.is_admin:
        raise Forbidden("Only an admin can do this.")


class Schema(ninja.Schema):
    model_config = ConfigDict(defer_build=True)  # Most are used only inside others, and each build takes memory.


class Body(Schema):
    # A key that we ignored could be the very thing that the caller thinks they approved.
    model_config = ConfigDict(extra="forbid")


def with_example(body: dict[str, Any]) -> dict[str, Any]:
    """A route's `openapi_extra`, for a body that the reference shows."""
    return {"requestBody": {"content": {"application/json": {"example": body}}}}


class Extended:
    """A row, with the values that were worked out for an answer. The answer's schema reads the rest from the row."""

    def __init__(self, row: object, /, **values: object) -> None:
        vars(self).update(values, _row=row)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._row, name)


class Window(Schema):
    limit: int = Field(100, ge=1, le=500)
    offset: int = Field(0, ge=0, le=10**9)


class Page(Schema, Generic[T]):
    items: list[T]
    count: int


def page(
    rows: QuerySet[Any] | Sequence[Any], window: Window, present: Callable[[Any], Any] = lambda row: row
) -> dict[str, Any]:
    # The count reads every row that matches, and an offset reads the rows before it, so both grow with the list.
    count = rows.count() if isinstance(rows, QuerySet) else len(rows)
    return {"items": [present(row) for row in rows[window.offset :][: window.limit]], "count": count}
