from contextlib import suppress
from typing import TypeVar

from django.core.files.base import ContentFile

from chatapp.files.models import StoredFile
from chatapp.lib.files import File

Row = TypeVar("Row", bound=StoredFile)


def store(file: File, row: Row) -> Row:
    """Write the file to the storage, and save this new row for it."""
    row.name, row.media_type, row.size, row.source = file.name[-255:], file.media_type, len(file.data), file.source
    row.encoding, row.encoding_is_guess = file.encoding, file.is_guess
    if file.text is not None:
        row.characters = len(file.text) + file.is_partial
    # The file comes before the row, so that a full disk does not break the caller's transaction.
    try:
        row.file.save(file.name, ContentFile(file.data), save=False)
        row.save(force_insert=(StoredFile,))
    except Exception:
        remove(row)
        raise
    return row


def remove(unsaved: StoredFile) -> None:
    """A file without a row, or the part of one that fitted, would take up the last of a full disk for ever."""
    with suppress(OSError):
        unsaved.file.storage.delete(unsaved.file.name or unsaved.file.field.generate_filename(unsaved, ""))
