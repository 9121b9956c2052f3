"""Reading JSON from outside, which may not have the shape that it should."""

from typing import Any

Data = dict[str, Any]  # a JSON object


def as_object(value: Any) -> Data:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def as_objects(value: Any) -> list[Data]:
    return [entry for entry in as_list(value) if isinstance(entry, dict)]
