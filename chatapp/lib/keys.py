"""The keys that Sayso generates for itself on first start."""

import hashlib
import json
import os
import secrets
from functools import cache
from pathlib import Path
from typing import Annotated

from cryptography.fernet import Fernet
from django.core.exceptions import ImproperlyConfigured
from filelock import FileLock
from pydantic import BaseModel, Field, ValidationError

from chatapp.lib import disk

_Hex = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
_FernetKey = Annotated[str, Field(pattern="^[A-Za-z0-9_-]{43}=$")]


class Keys(BaseModel):
    signing: str = Field(min_length=1)
    signing_version: int = 1
    encryption: list[_FernetKey] = Field(min_length=1)  # newest first
    # Evidence has keys of its own, so that replacing the others leaves the chain, digests and old receipts valid.
    audit: _Hex
    receipts: _Hex


generated: list[Keys] = []  # by this process, for want of a file


class WrongKeys(ImproperlyConfigured):
    pass


def mark(*keys: str) -> str:
    """Names keys without giving them away."""
    return hashlib.sha256(" ".join(["sayso.mark", *keys]).encode()).hexdigest()[:16]


def new_keys() -> Keys:
    return Keys(
        signing=secrets.token_urlsafe(48),
        encryption=[Fernet.generate_key().decode()],
        audit=secrets.token_hex(32),
        receipts=secrets.token_hex(32),
    )


def load_keys(path: Path, *, required: bool) -> Keys:
    try:
        if not path.exists():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            _generate(path, required)
    except OSError as error:
        raise ImproperlyConfigured(f"Cannot use {path}: {error}") from None
    return read_keys(path)


def _generate(path: Path, required: bool) -> None:
    with FileLock(path.with_suffix(".lock")):
        if path.exists():
            return
        if required:
            raise ImproperlyConfigured(f"{path} is missing. The stored secrets need it: restore the file.")
        generated.append(new_keys())
        write_keys(path, generated[-1])


@cache
def read_keys(path: Path) -> Keys:
    """As they were when this process first read them."""
    return reread_keys(path)


def reread_keys(path: Path) -> Keys:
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


def write_keys(path: Path, keys: Keys) -> None:
    """All or nothing, and on the disk before anything is encrypted with them."""
    path = path.resolve()
    draft = path.with_suffix(".new")
    draft.touch(mode=0o600)
    with draft.open("w") as file:
        file.write(keys.model_dump_json())
        file.flush()
        os.fsync(file.fileno())
    if path.exists() and (old := path.stat()).st_uid != draft.stat().st_uid:
        os.chown(draft, old.st_uid, old.st_gid)  # or root, by rotating, would lock Sayso out
    draft.replace(path)
    if os.name == "posix":
        disk.sync(path.parent)
