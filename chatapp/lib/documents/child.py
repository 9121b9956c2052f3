"""The process that reads one file: the bytes come on standard input, and a `Reading` goes out as JSON."""

import base64
import io
import json
import sys
from dataclasses import asdict

from chatapp.lib.documents.formats import DAMAGED, LOCKED, TOO_LARGE, Reading, Unreadable

MOST_BYTES = 2**30
MOST_PIXELS = 110_000_000
LONGEST_SIDE = 4096  # Providers scale a larger image down, or refuse it.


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
        raise Unreadable(LOCKED) from None
    return Reading("\n\n".join(pages).strip(), is_partial=enough < 0)


def read_photo(data: bytes) -> Reading:
    """The decoder turns the photo upright. Its EXIF data, which says where it was taken, is left behind."""
    import pi_heif
    from PIL import Image

    heif = pi_heif.open_heif(io.BytesIO(data))
    if heif.size[0] * heif.size[1] > MOST_PIXELS:
        raise Unreadable(f"it has more than {MOST_PIXELS // 10**6} megapixels")
    photo = heif.to_pillow()
    photo.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    flat = Image.alpha_composite(Image.new("RGBA", photo.size, "white"), photo.convert("RGBA")).convert("RGB")
    flat.save(jpeg := io.BytesIO(), "JPEG", quality=90, icc_profile=heif.info.get("icc_profile"))
    return Reading(media_type="image/jpeg", jpeg=base64.b64encode(jpeg.getvalue()).decode())


def read(kind: str, data: bytes, enough: int) -> Reading:
    try:
        if kind == "pdf":
            return read_pdf(data, enough)
        if kind == "photo":
            return read_photo(data)
        from chatapp.lib.documents import office

        return office.read(data, enough, is_expected=kind == "office")
    except Unreadable as why:
        return Reading(problem=str(why))
    except MemoryError:
        return Reading(problem=TOO_LARGE)
    except ImportError:
        raise  # The installation is at fault, and not the file.
    except Exception:  # Each library has errors of its own for a broken file, and lets Python's through as well.
        return Reading(problem=DAMAGED)


def main() -> None:
    kind, enough, seconds = sys.argv[1:]
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        # The parent keeps the time, but it may be killed meanwhile.
        resource.setrlimit(resource.RLIMIT_CPU, (2 * int(seconds), 2 * int(seconds)))
    reading = read(kind, sys.stdin.buffer.read(), int(enough))
    print("\n" + json.dumps(asdict(reading)))


if __name__ == "__main__":
    main()
