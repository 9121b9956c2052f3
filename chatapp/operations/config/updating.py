"""How an entry of the `apply` file changes its row.

A key that the file leaves out keeps what is stored, because its default would often undo a restriction. The exceptions
are named by each section as `lapsing`, and each of them only takes something away.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.db import models

from chatapp.lib.errors import in_words
from chatapp.operations.config.declaration import Entry

USER_COLUMNS = {"admin": "is_superuser", "active": "is_active", "service": "is_service", "auditor": "is_auditor"}
# Columns that a key of another name sets.
_KEYS = {"filled_in": "url", "removed_server": "server"}


@dataclass
class Outcome:
    changed: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)  # keys that were left out, and whose stored value is not the default
    is_new: bool = False

    def __str__(self) -> str:
        if self.is_new:
            return "created"
        if self.changed:
            return f"updated ({', '.join(dict.fromkeys(_KEYS.get(name, name) for name in self.changed))})"
        return "unchanged"


def given(entry: Entry, *, lapsing: Collection[str] = (), without: Collection[str] = ()) -> dict[str, Any]:
    """The keys that the entry gives, and the default for each lapsing key that it leaves out."""
    wanted = entry.model_fields_set.union(lapsing).difference(without)
    return {name: getattr(entry, name) for name in type(entry).model_fields if name in wanted}


def kept(row: models.Model, entry: Entry, fields: Collection[str]) -> list[str]:
    """Someone who deletes a key to undo it must learn that this did nothing."""
    if not row.pk:
        return []
    names = []
    for column in row._meta.concrete_fields:
        is_left_out = column.name in type(entry).model_fields and column.name not in fields
        if is_left_out and getattr(row, column.attname) != column.get_default():
            names.append(column.name)
    return names


def update(
    row: Any,
    fields: dict[str, Any],
    save: Callable[[], object],
    *,
    groups: set[Group] | None = None,
    kept: Collection[str] = (),
    also_changed: Collection[str] = (),
) -> Outcome:
    """Set the fields and save, unless the row says all of it already. Raises ValidationError."""
    outcome = Outcome(is_new=not row.pk, kept=list(kept))
    if row.pk:
        if groups is not None and groups != set(row.groups.all()):
            outcome.changed.append("groups")
        outcome.changed += also_changed
        outcome.changed += [name for name, value in fields.items() if getattr(row, name) != value]
        if not outcome.changed:
            return outcome
    for name, value in fields.items():
        setattr(row, name, value)
    try:
        save()
    except ValidationError as error:
        if not kept:
            raise
        raise ValidationError(f"{in_words(error)} {about_kept(kept)}") from None
    return outcome


def about_kept(names: Collection[str]) -> str:
    return f"It keeps what is stored for {', '.join(names)}, which the file leaves out."
