"""Every stored secret, as the database holds it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from cryptography.fernet import Fernet
from django.apps import apps
from django.db.models import Model, TextField, Value
from django.db.models.functions import Cast

from chatapp.lib import locks
from chatapp.lib.encryption import SecretField, decrypt

BATCH = 200


@dataclass(frozen=True)
class Column:
    model: type[Model]
    name: str

    def __str__(self) -> str:
        return f"{self.model._meta.db_table}.{self.name}"

    def batch(self, after: Any) -> list[tuple[Any, str]]:
        rows = self.model._base_manager.order_by("pk").annotate(stored=Cast(self.name, TextField()))
        rest = rows if after is None else rows.filter(pk__gt=after)
        return list(rest.exclude(stored=None).values_list("pk", "stored")[:BATCH])

    def tokens(self) -> Iterator[tuple[Any, str]]:
        after = None
        while rows := self.batch(after):
            yield from rows
            after = rows[-1][0]


def columns() -> list[Column]:
    fields = ((model, field) for model in apps.get_models() for field in model._meta.local_concrete_fields)
    return [Column(model, field.name) for model, field in fields if isinstance(field, SecretField)]


def census(keys: list[str]) -> tuple[Counter[str], list[str]]:
    """How many secrets each key holds, and where those are that none can read."""
    held, unreadable = Counter[str](), []
    for column in columns():
        for pk, token in column.tokens():
            if key := next((key for key in keys if decrypt(token, [key]) is not None), None):
                held[key] += 1
            else:
                unreadable.append(f"{column} of row {pk}")
    return held, unreadable


def encrypt_again(current: str, keys: list[str]) -> int:
    """A batch is read and written in one transaction, so no edit is lost. What cannot be read is left as it is."""
    count = 0
    for column in columns():
        after = None
        while True:
            with locks.policy():
                if not (rows := column.batch(after)):
                    break
                for after, token in rows:
                    if decrypt(token, [current]) is None and (plain := decrypt(token, keys)) is not None:
                        fresh = Value(Fernet(current).encrypt(plain).decode(), TextField())
                        count += column.model._base_manager.filter(pk=after).update(**{column.name: fresh})
    return count
