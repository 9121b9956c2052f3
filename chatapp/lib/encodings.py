"""Turning a file's bytes into text, and showing a person what depends on the encoding."""

import codecs
import re
from dataclasses import dataclass

import filetype
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from chatapp.lib.errors import Refused
from chatapp.lib.text import one_line_end, storable

# What a page offers after a guess. The guess is not limited to these, and nor is the API.
CHOICES = {
    "cp1252": gettext_lazy("Western European (Windows-1252)"),
    "mac-roman": gettext_lazy("Western European (Mac Roman)"),
    "cp850": gettext_lazy("Western European (DOS 850)"),
    "iso8859-15": gettext_lazy("Western European (ISO 8859-15)"),
    "cp1250": gettext_lazy("Central European (Windows-1250)"),
    "iso8859-2": gettext_lazy("Central European (ISO 8859-2)"),
    "cp852": gettext_lazy("Central European (DOS 852)"),
    "cp1257": gettext_lazy("Baltic (Windows-1257)"),
    "cp1251": gettext_lazy("Cyrillic (Windows-1251)"),
    "koi8-r": gettext_lazy("Cyrillic (KOI8-R)"),
    "cp866": gettext_lazy("Cyrillic (DOS 866)"),
    "cp1253": gettext_lazy("Greek (Windows-1253)"),
    "cp1254": gettext_lazy("Turkish (Windows-1254)"),
    "cp1255": gettext_lazy("Hebrew (Windows-1255)"),
    "cp1256": gettext_lazy("Arabic (Windows-1256)"),
    "cp874": gettext_lazy("Thai (Windows-874)"),
    "cp1258": gettext_lazy("Vietnamese (Windows-1258)"),
    "cp932": gettext_lazy("Japanese (Shift JIS)"),
    "euc_jp": gettext_lazy("Japanese (EUC-JP)"),
    "gb18030": gettext_lazy("Simplified Chinese (GB 18030)"),
    "big5hkscs": gettext_lazy("Traditional Chinese (Big5)"),
    "cp949": gettext_lazy("Korean (Windows-949)"),
    "utf-8": gettext_lazy("Unicode (UTF-8)"),
    "utf-16-le": gettext_lazy("Unicode (UTF-16)"),
}
SAMPLE_LINES = 3
SAMPLE_WIDTH = 100

MARKED = {"utf-16", "utf-32"}  # The detector gives these names only to a file that starts with a byte-order mark.
_NOT_FOR_FILES = {"idna", "punycode", "unicode-escape", "raw-unicode-escape", "undefined", "charmap"}
_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_CONTROLS = bytes([*range(0x01, 0x09), *range(0x0E, 0x20), 0x7F])
_CONTROLS_AS_SPACES = bytes.maketrans(_CONTROLS, b" " * len(_CONTROLS))
_NOT_ASCII = re.compile(r"[^\0-\x7f]")


@dataclass(frozen=True)
class Decoded:
    text: str
    encoding: str  # This is empty if UTF-8 gives the same text.
    is_guess: bool = False


def detect(data: bytes) -> Decoded | None:
    """Gives None for bytes that are not text."""
    import chardet  # Most files are in UTF-8, and most processes never need it.

    found = chardet.detect(
        _without_controls(data),
        max_bytes=len(data) + 1,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        prefer_superset=True,
        compat_names=False,
    )["encoding"]
    if not found:
        return None
    return guess(data, found)


def _without_controls(data: bytes) -> bytes:
    """Colour codes and separators look binary to the detector, but hardly any binary file lacks a NUL."""
    if b"\0" in data or b"\x1b$" in data or filetype.guess(data):  # ISO 2022 is made of escapes such as the second.
        return data.replace(b"\x1b[", b"")
    return data.translate(_CONTROLS_AS_SPACES)


def guess(data: bytes, encoding: str) -> Decoded:
    read = _decoded(data, data.decode(encoding, errors="replace"), codecs.lookup(encoding).name)
    return Decoded(read.text, read.encoding, is_guess=read.encoding not in {"", *MARKED})


def believed(charset: str, data: bytes, detected: Decoded | None) -> str:
    """The encoding that a server's `charset` stands for, or nothing if the bytes speak against it."""
    try:
        codec = codecs.lookup(charset).name
    except LookupError:
        return ""
    if data.startswith(_MARKS):
        return ""
    is_utf_8 = detected is not None and not detected.encoding
    if codec.startswith(tuple(MARKED)):
        lacks_byte_order = codec in MARKED and detected is not None and detected.encoding.startswith(codec)
        return "" if lacks_byte_order or (is_utf_8 and b"\0" not in data) else codec
    if b"\0" in data:
        return ""
    if codec in ("ascii", "iso8859-1"):  # Servers give these by default, and browsers read both as Windows-1252.
        return "" if is_utf_8 else "cp1252"
    return codec


def decode(name: str, data: bytes, encoding: str) -> Decoded:
    """Read the file `name` in an encoding that somebody gave. Raises Refused."""
    try:
        codec = codecs.lookup(encoding).name
        if codec in _NOT_FOR_FILES:
            raise LookupError
        return _decoded(data, data.decode(codec), codec)
    except UnicodeDecodeError as error:
        line = one_line_end(data[: error.start].decode(codec, errors="replace")).count("\n") + 1
        words = _("Line %(line)s of “%(name)s” is not in the encoding %(encoding)s. Choose another encoding.")
        raise Refused(words % {"line": f"{line:,}", "name": name, "encoding": codec}) from None
    except (LookupError, ValueError):
        words = _("“%(encoding)s” is not a known encoding. Give one such as utf-8 or windows-1250.")
        raise Refused(words % {"encoding": storable(encoding[:40])}) from None


def _decoded(data: bytes, text: str, encoding: str) -> Decoded:
    text = text.removeprefix("\ufeff")
    if text == data.decode("utf-8-sig", errors="replace"):
        encoding = ""
    return Decoded(storable(one_line_end(text)), encoding)


def guess_note(encoding: str) -> str:
    """For a model, which would otherwise pass a garbled name or currency sign on to a tool."""
    return f"Its encoding, {encoding}, is a guess, so characters outside ASCII may be wrong."


def sample(text: str) -> list[str]:
    """A few lines that another encoding would change. Each shows a character that those before it do not."""
    lines: list[str] = []
    shown: set[str] = set()
    for found in _NOT_ASCII.finditer(text):
        if found[0] in shown:
            continue
        line_start = text.rfind("\n", 0, found.start()) + 1
        start = max(line_start, found.start() - SAMPLE_WIDTH // 2)
        line = text[start : start + SAMPLE_WIDTH + 1].partition("\n")[0]
        if len(line) > SAMPLE_WIDTH:
            line = line[:SAMPLE_WIDTH] + "…"
        if start > line_start:
            line = "…" + line
        lines.append(line)
        shown.update(found[0], line)
        if len(lines) == SAMPLE_LINES:
            break
    return lines
