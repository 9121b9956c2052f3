"""Files that a server puts into its text as base64, where no mask would see a field."""

import base64
import re
from functools import partial
from typing import Any

import filetype

from chatapp.lib.files import AUDIO, IMAGES
from chatapp.lib.masking import Masker

LEFT_OUT = "[base64 left out: it could hold a masked field]"

_LETTER = "[A-Za-z0-9+/_-]"
_BREAK = r"(?:\r?\n|(?:\\r)?\\n)"  # Mail and GitHub wrap base64, and JSON then escapes the ends of its lines.
_RUN = re.compile(rf"(?<!{_LETTER})(?:(?:{_LETTER}{{60,76}}+{_BREAK})++{_LETTER}*+|{_LETTER}{{24,}}+)={{0,2}}")


def without_unchecked(value: Any, masker: Masker) -> Any:
    """The value without any base64 of a document, of an archive, or of text that has a masked field."""
    if isinstance(value, dict):
        return {key: without_unchecked(entry, masker) for key, entry in value.items()}
    if isinstance(value, list):
        return [without_unchecked(entry, masker) for entry in value]
    if isinstance(value, str):
        return _RUN.sub(partial(_checked, masker), value)
    return value


def _checked(masker: Masker, run: re.Match[str]) -> str:
    letters = re.sub(_BREAK, "", run[0]).rstrip("=")
    data = base64.b64decode(letters[: -1 if len(letters) % 4 == 1 else None] + "==", altchars=b"-_")
    # An id or a hash can begin as a file does, by chance, but is shorter than one.
    if len(data) > 48 and (kind := filetype.guess(data)):
        return run[0] if kind.mime in IMAGES | AUDIO else LEFT_OUT
    text = data.replace(b"\0", b"").decode(errors="replace")
    is_text = text.count("\ufffd") * 5 < len(text)
    return LEFT_OUT if is_text and masker.data(text) != text else run[0]
