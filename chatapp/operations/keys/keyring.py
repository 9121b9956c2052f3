"""Whether keys.json belongs to the database."""

from typing import NoReturn

from django.conf import settings
from django.db import connection

from chatapp.audit.actions import record
from chatapp.audit.models import Entry, KeyMarks
from chatapp.lib import keys as key_file
from chatapp.lib import locks
from chatapp.lib.keys import Keys, WrongKeys, mark
from chatapp.operations.keys import secrets

REMEDY = "Copy keys.json from a machine that runs on this database, or from its backup."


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
        held, unreadable = secrets.census(keys.encryption)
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
