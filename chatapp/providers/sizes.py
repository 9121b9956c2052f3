"""A guess at the tokens in part of a request. Each model counts in its own way, and most tokenizers are not public."""

from typing import Any

BYTES_PER_TOKEN = 4
IMAGE_TOKENS = 1000
FILE_CHARACTERS_PER_TOKEN = 100  # a PDF is mostly fonts and pictures, and this one is in base64
_OPAQUE = ("encrypted_content", "signature")


def tokens_in(value: Any) -> int:
    return -(-_size(value) // BYTES_PER_TOKEN)


def _size(value: Any) -> int:
    if isinstance(value, list):
        return sum(map(_size, value))
    if not isinstance(value, dict):
        return len(str(value).encode(errors="replace")) + 1
    if value.get("type") in ("input_image", "image_generation_call"):
        return IMAGE_TOKENS * BYTES_PER_TOKEN
    if value.get("type") == "input_file":
        return (IMAGE_TOKENS + len(str(value.get("file_data"))) // FILE_CHARACTERS_PER_TOKEN) * BYTES_PER_TOKEN
    return sum(len(key) + _size(entry) for key, entry in value.items() if key not in _OPAQUE)
