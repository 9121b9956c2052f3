"""Secrets at rest. The database names the key to write with, so all processes change over in one transaction."""

import json
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.apps import apps
from django.conf import settings

from chatapp.lib.exact_json import ExactJSONField
from chatapp.lib.keys import WrongKeys, mark, reread_keys

LONGEST_KEPT = 5_000  # characters of a secret that stays in memory once it is decrypted


def _rings() -> Iterator[list[str]]:
    """The keys in memory, and if those will not do, the file's: a rotation needs no restart."""
    yield settings.ENCRYPTION_KEYS
    known = [*reread_keys(settings.KEYS_FILE).encryption, *settings.ENCRYPTION_KEYS]
    settings.ENCRYPTION_KEYS = list(dict.fromkeys(known))
    yield settings.ENCRYPTION_KEYS


def _writing_key() -> str:
    wanted = apps.get_model("audit", "KeyMarks").objects.values_list("encryption", flat=True).first()
    for ring in _rings():
        for key in ring:
            if wanted in (None, mark(key)):
                return key
    raise WrongKeys(
        f"A secret cannot be stored: {settings.KEYS_FILE} lacks the database's encryption key. Copy the current file."
    )


def decrypt(token: str, keys: list[str]) -> bytes | None:
    with suppress(InvalidToken, ValueError):
        return MultiFernet(map(Fernet, keys)).decrypt(token)
    return None


@lru_cache(maxsize=2048)
def _decrypt_once(token: str, keys: tuple[str, ...]) -> bytes | None:
    """A server has seven secrets, and each step of a chat reads it."""
    return decrypt(token, list(keys))


class SecretField(ExactJSONField):
    """Holds a JSON value, encrypted at rest. It cannot be filtered on."""

    def get_prep_value(self, value: Any) -> str:
        return Fernet(_writing_key()).encrypt(json.dumps(value).encode()).decode()

    def from_db_value(self, value: str | None, *_: object) -> Any:
        if value is None:
            return None
        for ring in _rings():
            plain = _decrypt_once(value, tuple(ring)) if len(value) < LONGEST_KEPT else decrypt(value, ring)
            if plain is not None:
                return json.loads(plain)
        raise WrongKeys(
            "A stored secret cannot be decrypted: keys.json in the data folder does not belong to this database."
        )
