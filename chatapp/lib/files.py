"""Finding out what a file from outside is."""

import mimetypes
import re
from contextlib import suppress
from dataclasses import dataclass, field

import filetype

from chatapp.lib import encodings
from chatapp.lib.errors import Refused
from chatapp.lib.text import reveal

IMAGES = {"image/png", "image/jpeg", "image/gif", "image/webp"}
AUDIO = {"audio/mpeg", "audio/x-wav", "audio/ogg", "audio/x-flac", "audio/mp4", "audio/aac"}
PDF = "application/pdf"
UNKNOWN = "application/octet-stream"
_KNOWN = {*IMAGES, *AUDIO, PDF}
_CHARSET = re.compile(r""";\s*charset\s*=\s*["']?([\w.:-]+)""", re.IGNORECASE)
_TEXT = re.compile(r"text/.*|.*[/+-](json|jsonl|ndjson|xml|yaml|toml|javascript|sql|sh)")


@dataclass(frozen=True)
class File:
    name: str
    media_type: str
    data: bytes = field(repr=False)
    text: str | None = field(default=None, repr=False)  # of a text file, or what could be read from a document
    source: str = ""  # where it came from, such as a URI
    encoding: str = ""  # of text that is not UTF-8
    is_guess: bool = False  # Nobody named the encoding, and the bytes do not prove it.
    was_opened: bool = False  # A `Reader` has tried it as a document.
    is_partial: bool = False  # The document has more text than was read.
    problem: str = ""  # This says why the document cannot be read.

    @classmethod
    def of(cls, name: str, claimed_type: str, data: bytes, source: str = "", encoding: str = "") -> "File":
        """Only its bytes can show that it is text, an image, audio or a PDF. Any other type is taken on trust.

        Raises Refused if a text file is not in the `encoding` that is given.
        """
        media_type = _bare(claimed_type) or mimetypes.guess_type(name)[0] or UNKNOWN
        if read := _text_of(name, claimed_type, data, encoding):
            media_type = _as_text(media_type)
            return cls(_named(name, media_type), media_type, data, read.text, source, read.encoding, read.is_guess)
        if (found := filetype.guess(data)) and found.mime in _KNOWN:
            return cls(_named(name, found.mime), found.mime, data, None, source)
        media_type = UNKNOWN if media_type in _KNOWN else media_type
        return cls(_named(name, media_type), media_type, data, None, source)

    @classmethod
    def of_text(cls, name: str, claimed_type: str, text: str, source: str = "") -> "File":
        media_type = _as_text(_bare(claimed_type))
        return cls(_named(name, media_type), media_type, text.encode(), text, source)

    @property
    def is_text(self) -> bool:
        """Whether its bytes are its text. Those of a document hold more than was read from it."""
        return self.text is not None and bool(_TEXT.fullmatch(self.media_type))


def _text_of(name: str, claimed_type: str, data: bytes, encoding: str) -> encodings.Decoded | None:
    detected = encodings.detect(data)
    # The detector can take a small archive for UTF-16.
    if (not detected or (detected.is_guess and b"\0" in data)) and filetype.guess(data):
        return None  # A program may name one encoding for all its files, whatever they are.
    if encoding:
        return encodings.decode(name, data, encoding)
    charset = _CHARSET.search(claimed_type)
    # Some servers put one charset on every file. A claim that the bytes disprove counts as none.
    believed = encodings.believed(charset[1], data, detected) if charset else ""
    if believed and (detected or _TEXT.fullmatch(_bare(claimed_type))):
        with suppress(Refused):
            return encodings.decode(name, data, believed)
    return detected


def _as_text(media_type: str) -> str:
    return media_type if _TEXT.fullmatch(media_type) else "text/plain"


def _bare(media_type: str) -> str:
    bare = media_type.partition(";")[0].strip().lower()
    return bare if re.fullmatch(r"[a-z0-9.+-]{1,20}/[a-z0-9.+-]{1,100}", bare) else ""


def _named(name: str, media_type: str) -> str:
    """A name that is safe in a header and on a disk, and that hides no ending."""
    name = re.sub(r'[\\/:"\s]+', " ", reveal(name[-150:])).strip(" .")[-150:] or "file"
    if re.search(r"\.\w{1,8}\Z", name):
        return name
    if media_type in _KNOWN:
        return f"{name}.{filetype.get_type(media_type).extension}"
    return name + (mimetypes.guess_extension(media_type) or "")
