"""A guess at the tokens in part of a request. Each model counts in its own way, and most tokenizers are not public."""

import math
import re
from typing import Any

BYTES_PER_TOKEN = 4
IMAGE_TOKENS = 1000
FILE_CHARACTERS_PER_TOKEN = 100  # a PDF is mostly fonts and pictures, and this one is in base64
_OPAQUE = ("encrypted_content", "signature")
_IN_A_FIGURE = re.compile(r"\d|(?<=\d)\W")


def tokens_in(value: Any, *, is_cautious: bool = False) -> int:
    """The cautious guess is for the many open models that spend a token on each digit, and on the mark after one."""
    return math.ceil(_size(value, is_cautious) / BYTES_PER_TOKEN)


def _size(value: Any, is_cautious: bool) -> int:
    if isinstance(value, list):
        return sum(_size(entry, is_cautious) for entry in value)
    if not isinstance(value, dict):
        text = str(value)
        figures = _IN_A_FIGURE.subn("", text)[1] if is_cautious else 0
        return len(text.encode(errors="replace")) + (BYTES_PER_TOKEN - 1) * figures + 1
    if value.get("type") in ("input_image", "image_generation_call"):
        return IMAGE_TOKENS * BYTES_PER_TOKEN
    if value.get("type") == "input_file":
        return (IMAGE_TOKENS + len(str(value.get("file_data"))) // FILE_CHARACTERS_PER_TOKEN) * BYTES_PER_TOKEN
    return sum(len(key) + _size(entry, is_cautious) for key, entry in value.items() if key not in _OPAQUE)
