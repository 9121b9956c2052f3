"""Files from outside: what they are, and how to hand one to a browser without its running anything."""

import io
import mimetypes
import re
from dataclasses import dataclass, field, replace

import filetype
from django.http import HttpResponse
from django.utils.http import content_disposition_header

from chatapp.lib.text import reveal, storable

IMAGES = {"image/png", "image/jpeg", "image/gif", "image/webp"}
AUDIO = {"audio/mpeg", "audio/x-wav", "audio/ogg", "audio/x-flac", "audio/mp4", "audio/aac"}
PDF = "application/pdf"
UNKNOWN = "application/octet-stream"
_KNOWN = {*IMAGES, *AUDIO, PDF}
_UTF_8 = ["ascii", "utf-8", "utf-8-sig"]
# What Windows and spreadsheets save. With more to choose from, a short Western text is often taken for another.
_ENCODINGS = [*_UTF_8, "utf-16", "utf-16-le", "cp1252", "cp1251", "cp932", "cp949", "gb18030", "big5hkscs"]
_TEXT = re.compile(r"text/.*|.*[/+-](json|jsonl|ndjson|xml|yaml|toml|javascript|sql|sh)")


@dataclass(frozen=True)
class File:
    name: str
    media_type: str
    data: bytes = field(repr=False)
    text: str | None = field(default=None, repr=False)  # of a text file, or what could be read from a PDF
    source: str = ""  # where it came from, such as a URI
    encoding: str = ""  # of text that is not UTF-8

    @classmethod
    def of_upload(cls, name: str, data: bytes) -> "File":
        """A browser's type says little: Windows calls a CSV file an Excel workbook."""
        import chardet  # 2 MB that only an upload needs

        encoding = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)["encoding"]
        if not encoding:
            # It takes a log with colours for binary, but hardly any binary file lacks a NUL.
            if b"\0" in data or filetype.guess_mime(data) in _KNOWN:
                return cls.of(name, "", data)
            encoding = "utf-8"
        text = storable(io.TextIOWrapper(io.BytesIO(data), encoding, errors="replace").read())
        file = cls.of_text(name, mimetypes.guess_type(name)[0] or "", text)
        return replace(file, data=data, encoding="" if encoding.lower() in _UTF_8 else encoding)

    @classmethod
    def of(cls, name: str, claimed_type: str, data: bytes, source: str = "") -> "File":
        """Only its bytes can show that it is an image, audio or a PDF. Any other type is taken on trust."""
        media_type = _bare(claimed_type) or mimetypes.guess_type(name)[0] or UNKNOWN
        if _TEXT.fullmatch(media_type) and b"\0" not in data:
            return cls(_named(name, media_type), media_type, data, decode(data), source)
        if (found := filetype.guess(data)) and found.mime in _KNOWN:
            return cls(_named(name, found.mime), found.mime, data, None, source)
        media_type = UNKNOWN if media_type in _KNOWN else media_type
        return cls(_named(name, media_type), media_type, data, None, source)

    @classmethod
    def of_text(cls, name: str, claimed_type: str, text: str, source: str = "") -> "File":
        media_type = _bare(claimed_type) if _TEXT.fullmatch(_bare(claimed_type)) else "text/plain"
        return cls(_named(name, media_type), media_type, text.encode(), text, source)


def decode(data: bytes) -> str:
    return data.decode("utf-8-sig", errors="replace")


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


def response(name: str, media_type: str, data: bytes, byte_range: str = "") -> HttpResponse:
    """Anything but a raster image or audio is a download with no type, which no page can load as a script or style."""
    inline = media_type in IMAGES | AUDIO
    headers = {
        "Content-Type": media_type if inline else UNKNOWN,
        "Content-Disposition": content_disposition_header(not inline, name),
        "Content-Security-Policy": "sandbox; default-src 'none'; frame-ancestors 'none'",
        "X-Content-Type-Options": "nosniff",
        "Cross-Origin-Resource-Policy": "same-origin",
        "Accept-Ranges": "bytes",
    }
    # Audio players seek by range. HTTP lets a server answer any other form of range with the whole.
    if asked := re.fullmatch(r"bytes=(\d{1,12})-(\d{0,12})", byte_range):
        start = int(asked[1])
        if piece := data[start : int(asked[2]) + 1 if asked[2] else None]:
            headers["Content-Range"] = f"bytes {start}-{start + len(piece) - 1}/{len(data)}"
            return HttpResponse(piece, status=206, headers=headers)
    return HttpResponse(data, headers=headers)
