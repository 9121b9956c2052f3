"""Reading JSON from outside, which may not have the shape that it should."""

from typing import Any

Data = dict[str, Any]  # a JSON object


def as_object(value: Any) -> Data:
    return value if isinstance(value, dict) else {}


def as_objects(value: Any) -> list[Data]:
    return [entry for entry in value if isinstance(entry, dict)] if isinstance(value, list) else []
