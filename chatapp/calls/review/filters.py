"""The queue's filters, for its pages and the API."""

from collections.abc import Mapping
from typing import Any

from chatapp.calls.models.queries import CallQuerySet
from chatapp.lib.text import storable

FIELDS = {"server": "server_label", "tool": "tool", "requester": "requester_name", "state": "state"}


def chosen_in(query: Mapping[str, Any]) -> dict[str, str]:
    """An empty filter is no filter."""
    return {name: storable(value) for name in FIELDS if (value := query.get(name))}


def narrow(calls: CallQuerySet, chosen: dict[str, str]) -> CallQuerySet:
    return calls.filter(**{FIELDS[name]: value for name, value in chosen.items()})
