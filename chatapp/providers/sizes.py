"""A guess at the tokens in part of a request. Each model counts in its own way, and most tokenizers are not public."""

import re
from collections.abc import Callable
from typing import Any

BYTES_PER_TOKEN = 4
IMAGE_TOKENS = 1000
FILE_CHARACTERS_PER_TOKEN = 100  # a PDF is mostly fonts and pictures, and this one is in base64
_OPAQUE = ("encrypted_content", "signature")
_IN_A_FIGURE = re.compile(r"\d|(?<=\d)\W")


def tokens_in(value: Any) -> int:
    return -(-_size(value, _bytes_in) // BYTES_PER_TOKEN)


def most_tokens_in(value: Any) -> int:
    """A cautious guess. Many open models spend a token on each digit, and on the mark that follows one."""
    return -(-_size(value, _weigh_figures) // BYTES_PER_TOKEN)


def _bytes_in(text: str) -> int:
    return len(text.encode(errors="replace"))


def _weigh_figures(text: str) -> int:
    return _bytes_in(text) + (BYTES_PER_TOKEN - 1) * _IN_A_FIGURE.subn("", text)[1]


def _size(value: Any, weigh: Callable[[str], int]) -> int:
    if isinstance(value, list):
        return sum(_size(entry, weigh) for entry in value)
    if not isinstance(value, dict):
        return weigh(str(value)) + 1
    if value.get("type") in ("input_image", "image_generation_call"):
        return IMAGE_TOKENS * BYTES_PER_TOKEN
    if value.get("type") == "input_file":
        return (IMAGE_TOKENS + len(str(value.get("file_data"))) // FILE_CHARACTERS_PER_TOKEN) * BYTES_PER_TOKEN
    return sum(len(key) + _size(entry, weigh) for key, entry in value.items() if key not in _OPAQUE)
