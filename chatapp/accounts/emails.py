"""Telling whether two email addresses are the same."""

import unicodedata
from contextlib import suppress


def folded(address: str) -> str:
    """Equal in any letter case, and for both spellings of an international domain. SQLite folds only ASCII."""
    name, _, domain = unicodedata.normalize("NFKC", address).strip().rpartition("@")
    with suppress(UnicodeError):
        domain = domain.encode("idna").decode()
    return f"{name}@{domain}".casefold()
