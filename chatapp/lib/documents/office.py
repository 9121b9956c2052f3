"""The text of a workbook, a document or a presentation. Only the reading process imports this."""

import re
from dataclasses import replace

import anydoc
from python_calamine import CalamineError

from chatapp.lib.documents import sheets
from chatapp.lib.documents.formats import DAMAGED, LINE_BREAK, LOCKED, OFFICE_TYPES, OLE, TOO_LARGE, Reading, Unreadable

_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")  # This is the name of the stream that holds a locked file.
# An escape inside a word would hide a secret or a masked name. That of a bar stays, or it would end a table's cell.
_ESCAPE = re.compile(r"\\([!-/:-@\[-`{}~])")
# A table's headings may follow a title row, and masking would look for them only above a rule.
_RULE = re.compile(r"^(?:\|(?:  \|)+\n)?\|(?: --- \|)+\n", re.MULTILINE)


def read(data: bytes, enough: int, *, is_expected: bool) -> Reading:
    """Another kind of archive gives no text. It counts as damaged only if its name promised an Office file."""
    kind = anydoc.format_from_bytes(data)
    if kind is None and data.startswith(OLE) and _ENCRYPTED in data:
        raise Unreadable(LOCKED)
    if kind not in OFFICE_TYPES:
        if is_expected and kind is None:
            raise Unreadable(DAMAGED)
        return Reading()
    try:
        if kind in ("xlsx", "ods"):
            reading = _read_workbook(data, enough)
        else:
            markdown = anydoc.to_markdown_bytes(data, kind)
            markdown = re.sub(r"(?<!\\)<br>", LINE_BREAK, markdown)
            text = _ESCAPE.sub(r"\1", _RULE.sub("", markdown)).strip()
            reading = Reading(text[:enough], is_partial=len(text) > enough)
    except anydoc.EncryptedError:
        raise Unreadable(LOCKED) from None
    except anydoc.ResourceLimitError:
        raise Unreadable(TOO_LARGE) from None
    is_old_workbook = kind == "xlsx" and data.startswith(OLE)
    return replace(reading, media_type=OFFICE_TYPES["xls" if is_old_workbook else kind])


def _read_workbook(data: bytes, enough: int) -> Reading:
    """anydoc would round each number as its cell's format does, drop the sign of a red one, and skip hidden rows."""
    try:
        return sheets.read(data, enough)
    except CalamineError:
        anydoc.to_document(data)  # Unlike calamine, it says when the cause is a password.
        raise
