"""Deleting a stored file once its row has gone.

Not during a hold: a restored copy may be a rehearsal, which shares its file storage with the real Sayso.
"""

import logging
from functools import partial

from django.core.files.storage import default_storage
from django.db import transaction

from chatapp.files.models import SparedFile, StoredFile
from chatapp.hold.models import Hold
from chatapp.lib import locks

BATCH = 100

logger = logging.getLogger(__name__)


def erase_with_row(instance: StoredFile, **_: object) -> None:
    name = instance.file.name
    if name and Hold.current():
        SparedFile.objects.bulk_create([SparedFile(name=name)], ignore_conflicts=True)
    elif name:
        transaction.on_commit(partial(_erase, name))


def has_spared_files() -> bool:
    return SparedFile.objects.exists() and not Hold.current()


def erase_spared_files() -> None:
    """One batch. The sweep asks for the next."""
    if not has_spared_files():
        return
    names = list(SparedFile.objects.values_list("name", flat=True)[:BATCH])
    for name in names:
        _erase(name)
    locks.delete_unheld(SparedFile.objects.filter(name__in=names))


def _erase(name: str) -> None:
    try:
        default_storage.delete(name)
    except Exception:  # Each storage has errors of its own, and none should fail a deletion that is committed.
        logger.exception("The file %s could not be deleted from the storage.", name)
