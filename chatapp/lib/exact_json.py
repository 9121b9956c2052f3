"""JSON that stays as it was written."""

import json
from contextlib import suppress
from decimal import Decimal
from typing import Any

from django.db import models


class Rounded(float):
    """A number that had more digits than a float holds. It would be written back as another number."""

    written: str


def read_float(written: str) -> float:
    """For a JSON decoder's `parse_float`. Whoever must pass the number on exactly refuses one that is `Rounded`."""
    number = float(written)
    with suppress(ArithmeticError):  # An exponent can be too long even for a Decimal.
        if Decimal(repr(number)) == Decimal(written):
            return number
    rounded = Rounded(number)
    rounded.written = written
    return rounded


def read_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """For a JSON decoder's `object_pairs_hook`. A repeated key would lose its first value, so it is refused."""
    value = dict(pairs)
    if len(value) < len(pairs):
        raise ValueError("a key is repeated")
    return value


class ExactJSONField(models.Field[Any, Any]):
    """JSON kept as text. PostgreSQL's own type would reorder keys and rewrite numbers."""

    def get_internal_type(self) -> str:
        return "TextField"

    def get_prep_value(self, value: Any) -> str | None:
        return None if value is None else json.dumps(value)

    def from_db_value(self, value: str | None, *_: object) -> Any:
        return None if value is None else json.loads(value)
