"""Removing the secrets we hold from what providers and tools send back."""

import json
import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote

from chatapp.lib.text import storable

MASK = "[secret]"
SHORTEST = 6  # a shorter value would match ordinary words


class Scrubber:
    def __init__(self, secrets: Iterable[str]) -> None:
        spellings = {
            spelling
            for secret in secrets
            if len(secret) >= SHORTEST
            for spelling in (secret, quote(secret, safe=""), json.dumps(secret)[1:-1])
        }
        self._secrets = sorted(spellings, key=len, reverse=True)
        self._pattern = re.compile("|".join(map(re.escape, self._secrets)) or r"(?!)")

    def text(self, text: str) -> str:
        return self._pattern.sub(MASK, storable(text))

    def data(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, list):
            return [self.data(entry) for entry in value]
        if isinstance(value, dict):
            return {self.text(key): self.data(entry) for key, entry in value.items()}
        return value

    def finds(self, text: str) -> bool:
        return self._pattern.search(text) is not None

    def split(self, text: str) -> tuple[str, str]:
        """For streams: the scrubbed text that is safe to show, and a raw tail to put before the next chunk."""
        cut = len(text)
        for secret in self._secrets:
            start = text.find(secret[0], max(0, len(text) - len(secret) + 1))
            while start != -1 and not secret.startswith(text[start:]):
                start = text.find(secret[0], start + 1)
            if start != -1:
                cut = min(cut, start)
        # Cutting through a whole secret would leave two halves that match nothing.
        cut = next((found.start() for found in self._pattern.finditer(text) if found.start() < cut < found.end()), cut)
        return self.text(text[:cut]), text[cut:]
