"""Removing the secrets we hold from what providers and tools send back."""

import html
import json
import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote, quote_plus

from chatapp.lib.text import clip_mark, storable

MASK = "[secret]"
SHORTEST = 6  # a shorter value would match ordinary words


def _spellings(secret: str) -> set[str]:
    """As it is, in a URL, in HTML, and as the common libraries write it in JSON, also in JSON within JSON."""
    if secret.isascii() and secret.replace("-", "").replace("_", "").isalnum():
        return {secret}
    in_urls = {quote(secret, safe=""), quote(secret), quote_plus(secret)}
    in_urls |= {re.sub("%[0-9A-F]{2}", lambda escape: escape[0].lower(), each) for each in in_urls}
    escaped = json.dumps(secret)[1:-1]
    in_json = {
        escaped,
        json.dumps(secret, ensure_ascii=False)[1:-1],
        escaped.replace("/", "\\/"),  # PHP writes this.
        re.sub("[<>&]", lambda sign: f"\\u{ord(sign[0]):04x}", escaped),  # Go writes this.
        re.sub("[<>&=']", lambda sign: f"\\u{ord(sign[0]):04x}", escaped),  # Gson writes this.
        re.sub("[<>&+']", lambda sign: f"\\u{ord(sign[0]):04X}", escaped),  # .NET writes this.
    }
    in_table = secret.replace("|", "\\|")  # A cell of a Markdown table holds this.
    return {secret, html.escape(secret), in_table, *in_urls, *in_json, *(json.dumps(each)[1:-1] for each in in_json)}


class Scrubber:
    def __init__(self, secrets: Iterable[str]) -> None:
        spellings = {spelling for secret in secrets if len(secret) >= SHORTEST for spelling in _spellings(secret)}
        self._secrets = sorted(spellings, key=len, reverse=True)
        self._pattern = re.compile("|".join(map(re.escape, self._secrets)) or r"(?!)")

    def text(self, text: str) -> str:
        if cut := clip_mark(text):
            # The cut may have gone through a secret.
            safe, tail = self.split(text[: cut.start()])
            return safe + (storable(tail) if len(tail) < SHORTEST else MASK) + cut[0]
        return self._whole_secrets(text)

    def _whole_secrets(self, text: str) -> str:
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
        return self._whole_secrets(text[:cut]), text[cut:]
