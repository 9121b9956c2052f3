"""The process that reads one file: the bytes come on standard input, and a `Reading` goes out as JSON."""

import base64
import io
import json
import re
import sys
from dataclasses import asdict, replace

from chatapp.lib.documents.formats import DAMAGED, LINE_BREAK, LOCKED, OFFICE_TYPES, OLE, TOO_LARGE, Reading

MOST_BYTES = 2**30
MOST_PIXELS = 110_000_000
LONGEST_SIDE = 4096  # Providers scale a larger image down, or refuse it.

_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")  # This is the name of the stream that holds a locked file.
# An escape inside a word would hide a secret or a masked name. That of a bar stays, or it would end a table's cell.
_ESCAPE = re.compile(r"\\([!-/:-@\[-`{}~])")
# A table's headings may follow a title row, and masking would look for them only above a rule.
_RULE = re.compile(r"^(?:\|(?:  \|)+\n)?\|(?: --- \|)+\n", re.MULTILINE)


def read_pdf(data: bytes, enough: int) -> Reading:
    """It stops at the page that takes it past `enough` characters. A scan has none."""
    from pypdf import PdfReader
    from pypdf.errors import FileNotDecryptedError

    pages = []
    try:
        for page in PdfReader(io.BytesIO(data)).pages:
            pages.append(page.extract_text())
            enough -= len(pages[-1].strip())
            if enough < 0:
                break
    except FileNotDecryptedError:
        return Reading(problem=LOCKED)
    return Reading("\n\n".join(pages).strip(), is_partial=enough < 0)


def read_photo(data: bytes) -> Reading:
    """The decoder turns the photo upright. Its EXIF data, which says where it was taken, is left behind."""
    import pi_heif
    from PIL import Image

    heif = pi_heif.open_heif(io.BytesIO(data))
    if heif.size[0] * heif.size[1] > MOST_PIXELS:
        return Reading(problem=f"it has more than {MOST_PIXELS // 10**6} megapixels")
    photo = heif.to_pillow()
    photo.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    flat = Image.alpha_composite(Image.new("RGBA", photo.size, "white"), photo.convert("RGBA")).convert("RGB")
    flat.save(jpeg := io.BytesIO(), "JPEG", quality=90, icc_profile=heif.info.get("icc_profile"))
    return Reading(media_type="image/jpeg", jpeg=base64.b64encode(jpeg.getvalue()).decode())


def read_office(data: bytes, enough: int, *, is_expected: bool) -> Reading:
    """Another kind of archive gives no text. It counts as damaged only if its name promised an Office file."""
    import anydoc
    from python_calamine import CalamineError

    from chatapp.lib.documents import raised, sheets

    kind = anydoc.format_from_bytes(data)
    if kind is None and data.startswith(OLE) and _ENCRYPTED in data:
        return Reading(problem=LOCKED)
    if kind is None and is_expected:
        return Reading(problem=DAMAGED)
    if kind not in OFFICE_TYPES:
        return Reading()
    is_old_workbook = kind == "xlsx" and data.startswith(OLE)
    media_type = OFFICE_TYPES["xls" if is_old_workbook else kind]
    try:
        data = raised.spelt_out(data)
        # anydoc would round each number as its cell's format does, drop the sign of a red one, and skip hidden rows.
        if kind in ("xlsx", "ods"):
            try:
                return replace(sheets.read(data, enough), media_type=media_type)
            except CalamineError:
                anydoc.to_document(data)  # Unlike calamine, it says when the cause is a password.
                raise
        markdown = anydoc.to_markdown_bytes(data, kind)
    except anydoc.EncryptedError:
        return Reading(problem=LOCKED)
    except anydoc.ResourceLimitError:
        return Reading(problem=TOO_LARGE)
    markdown = re.sub(r"(?<!\\)<br>", LINE_BREAK, markdown)
    text = _ESCAPE.sub(r"\1", _RULE.sub("", markdown)).strip()
    return Reading(text[:enough], is_partial=len(text) > enough, media_type=media_type)


def read(kind: str, data: bytes, enough: int) -> Reading:
    try:
        if kind == "pdf":
            return read_pdf(data, enough)
        if kind == "photo":
            return read_photo(data)
        return read_office(data, enough, is_expected=kind == "office")
    except MemoryError:
        return Reading(problem=TOO_LARGE)
    except ImportError:
        raise  # The installation is at fault, and not the file.
    except Exception:  # Each library has errors of its own for a broken file, and lets Python's through as well.
        return Reading(problem=DAMAGED)


if __name__ == "__main__":
    kind, enough, seconds = sys.argv[1:]
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        # The parent keeps the time, but it may be killed meanwhile.
        resource.setrlimit(resource.RLIMIT_CPU, (2 * int(seconds), 2 * int(seconds)))
    reading = read(kind, sys.stdin.buffer.read(), int(enough))
    print("\n" + json.dumps(asdict(reading)))
