"""Whether keys.json belongs to the database, and which of the stored secrets each of its keys reads."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NoReturn

from django.apps import apps
from django.conf import settings
from django.db import connection
from django.db.models import Model, TextField
from django.db.models.functions import Cast

from chatapp.audit.actions import record
from chatapp.audit.models import Entry, KeyMarks
from chatapp.lib import keys as key_file
from chatapp.lib import locks
from chatapp.lib.encryption import SecretField, decrypt
from chatapp.lib.keys import Keys, WrongKeys, mark

REMEDY = "Copy keys.json from a machine that runs on this database, or from its backup."
BATCH = 200  # rows of secrets


def on_file() -> Keys:
    return key_file.reread_keys(settings.KEYS_FILE)


def stored_marks() -> KeyMarks | None:
    return KeyMarks.objects.first() if KeyMarks._meta.db_table in connection.introspection.table_names() else None


def mismatch() -> str:
    """What is wrong with the file, if anything."""
    if not (marks := stored_marks()):
        return ""
    keys = on_file()
    if marks.evidence != mark(keys.audit, keys.receipts):
        return "does not belong to this database"
    if marks.encryption not in map(mark, keys.encryption):
        return "is out of date: it lacks the database's encryption key"
    if marks.signing != mark(keys.signing) and keys.signing_version <= marks.signing_version:
        return "is out of date: the signing key was replaced"
    return ""


def check() -> None:
    """Raises WrongKeys. It writes nothing to the database."""
    if problem := mismatch():
        _refuse(problem)


@locks.policy()
def adopt() -> KeyMarks:
    """Bind a new database to these keys. Of two machines that start at once with different ones, the first wins."""
    check()
    keys = on_file()
    if not (marks := KeyMarks.objects.first()):
        # The database may have data, and have lost its marks.
        ends = [entry for entry in (Entry.objects.first(), Entry.objects.last()) if entry]
        held, unreadable = census(keys.encryption)
        if (ends and all(entry.hash != entry.expected_hash() for entry in ends)) or (unreadable and not held):
            _refuse("does not belong to this database")
        return KeyMarks.objects.create(
            evidence=mark(keys.audit, keys.receipts),
            encryption=mark(keys.encryption[0]),
            signing=mark(keys.signing),
            signing_version=keys.signing_version,
        )
    if keys.signing_version > marks.signing_version:
        marks.signing, marks.signing_version = mark(keys.signing), keys.signing_version
        marks.save()
        record("keys.signing_replaced", marks, key=marks.signing)
    return marks


def _refuse(problem: str) -> NoReturn:
    if on_file() in key_file.generated:
        settings.KEYS_FILE.unlink()  # nothing was written with it, and it would pass for the real one
        problem = "is missing, and this database already has keys"
    raise WrongKeys(f"{settings.KEYS_FILE} {problem}. {REMEDY} Nothing was changed.")


@dataclass(frozen=True)
class Column:
    """Of secrets, as the database holds them."""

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
