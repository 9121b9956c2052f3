"""The keys that Sayso generates for itself on first start."""

import json
import secrets
from functools import cache
from pathlib import Path
from typing import Annotated

from cryptography.fernet import Fernet
from django.core.exceptions import ImproperlyConfigured
from filelock import FileLock
from pydantic import BaseModel, Field, ValidationError

_Hex = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]


class Keys(BaseModel):
    signing: str = Field(min_length=1)
    encryption: list[Annotated[str, Field(pattern=r"^[\w-]{43}=$")]] = Field(min_length=1)
    # Evidence has keys of its own, so that replacing the others leaves the chain and old receipts valid.
    audit: _Hex
    receipts: _Hex


def load_keys(path: Path, *, required: bool) -> tuple[str, list[str]]:
    """Return the signing key and the encryption keys, newest first."""
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                if required:
                    raise ImproperlyConfigured(f"{path} is missing. The stored secrets need it: restore the file.")
                _generate(path)
    except OSError as error:
        raise ImproperlyConfigured(f"Cannot use {path}: {error}") from None
    keys = read_keys(path)
    return keys.signing, keys.encryption


@cache
def read_keys(path: Path) -> Keys:
    try:
        return Keys.model_validate(json.loads(path.read_bytes()))
    except ValidationError as error:
        # The error's own text would quote the keys.
        problems = (f"{'.'.join(map(str, each['loc'])) or 'the file'}: {each['msg']}" for each in error.errors())
        raise ImproperlyConfigured(f"Cannot use {path}: {'; '.join(problems)}. Restore the file.") from None
    except ValueError as error:
        raise ImproperlyConfigured(f"Cannot use {path}: it is not JSON ({error}). Restore the file.") from None
    except OSError as error:
        raise ImproperlyConfigured(f"Cannot use {path}: {error}") from None


def _generate(path: Path) -> None:
    keys = Keys(
        signing=secrets.token_urlsafe(48),
        encryption=[Fernet.generate_key().decode()],
        audit=secrets.token_hex(32),
        receipts=secrets.token_hex(32),
    )
    draft = path.with_suffix(".new")
    draft.touch(mode=0o600)
    draft.write_text(keys.model_dump_json())
    draft.replace(path)
