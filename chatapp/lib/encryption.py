import json
from typing import Any

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import models


def _fernet() -> MultiFernet:
    return MultiFernet([Fernet(key) for key in settings.ENCRYPTION_KEYS])


class SecretField(models.Field[Any, Any]):
    """Holds a JSON value, encrypted at rest. It cannot be filtered on."""

    def get_internal_type(self) -> str:
        return "TextField"

    def get_prep_value(self, value: Any) -> str:
        return _fernet().encrypt(json.dumps(value).encode()).decode()

    def from_db_value(self, value: str | None, *_: object) -> Any:
        try:
            return None if value is None else json.loads(_fernet().decrypt(value))
        except InvalidToken:
            raise ImproperlyConfigured(
                "A stored secret cannot be decrypted: keys.json in the data folder does not belong to this database."
            ) from None
