"""What the reading process and its parent agree on."""

from dataclasses import dataclass

_OFFICE = "application/vnd.openxmlformats-officedocument"
_OPEN = "application/vnd.oasis.opendocument"

# By the usual ending of a name.
OFFICE_TYPES = {
    "xlsx": f"{_OFFICE}.spreadsheetml.sheet",
    "docx": f"{_OFFICE}.wordprocessingml.document",
    "pptx": f"{_OFFICE}.presentationml.presentation",
    "xls": "application/vnd.ms-excel",
    "ods": f"{_OPEN}.spreadsheet",
    "odt": f"{_OPEN}.text",
    "odp": f"{_OPEN}.presentation",
}
ZIP = b"PK\x03\x04"
OLE = b"\xd0\xcf\x11\xe0"  # This holds the older Office formats, and the newer ones when they have a password.
LINE_BREAK = " ↵ "  # This stands for one in a cell. The letters of `<br>` would keep a heading from being masked.
SHEET = "## Sheet: "  # This comes before the name of each. Masking ends a table there.

LOCKED = "it needs a password"
DAMAGED = "it is damaged"
TOO_LARGE = "it is too large when unpacked"
TOO_SLOW = "it takes too long to read"
BUSY = "too many other files are being read, so try again in a moment"


@dataclass(frozen=True)
class Reading:
    text: str = ""
    is_partial: bool = False  # The file has more text than this.
    media_type: str = ""  # This is set if reading showed what the file is.
    jpeg: str = ""  # This is a photo, in base64.
    problem: str = ""
