import json
from typing import Any

from django.db import models


class ExactJSONField(models.Field[Any, Any]):
    """JSON kept as text. PostgreSQL's own type would reorder keys and rewrite numbers."""

    def get_internal_type(self) -> str:
        return "TextField"

    def get_prep_value(self, value: Any) -> str | None:
        return None if value is None else json.dumps(value)

    def from_db_value(self, value: str | None, *_: object) -> Any:
        return None if value is None else json.loads(value)
