"""The keys that Sayso generates for itself on first start."""

import json
import secrets
from pathlib import Path

from cryptography.fernet import Fernet
from django.core.exceptions import ImproperlyConfigured
from filelock import FileLock


def load_keys(path: Path, *, required: bool) -> tuple[str, list[str]]:
    """Return the signing key and the encryption keys, newest first."""
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                if required:
                    raise ImproperlyConfigured(f"{path} is missing. The stored secrets need it: restore the file.")
                _generate(path)
        keys = json.loads(path.read_bytes())
        return keys["signing"], keys["encryption"]
    except (OSError, ValueError, KeyError) as error:
        raise ImproperlyConfigured(f"Cannot use {path}: {error}") from None


def _generate(path: Path) -> None:
    draft = path.with_suffix(".new")
    draft.touch(mode=0o600)
    draft.write_text(json.dumps({"signing": secrets.token_urlsafe(48), "encryption": [Fernet.generate_key().decode()]}))
    draft.replace(path)
