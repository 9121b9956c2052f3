"""This installation's keys for evidence."""

import hmac
import json
from datetime import UTC, datetime
from functools import cache

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from django.conf import settings

from chatapp.lib.keys import Keys, read_keys


@cache
def _keys() -> Keys:
    return read_keys(settings.KEYS_FILE)


def keyed(purpose: str, *values: object) -> str:
    """The HMAC-SHA-256 of JSON values and times. A hash made for one purpose is of no use for another."""
    text = json.dumps([purpose, *values], sort_keys=True, separators=(",", ":"), default=_plain)
    return hmac.digest(bytes.fromhex(_keys().audit), text.encode(), "sha256").hex()


def stamp(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="microseconds")


def _plain(value: object) -> object:
    # SQLite lets an altered column hold a value of any type, which must fail the comparison rather than raise.
    return stamp(value) if isinstance(value, datetime) else {"unexpected": repr(value)}


def receipt_key() -> Ed25519PrivateKey:
    return Ed25519PrivateKey.from_private_bytes(bytes.fromhex(_keys().receipts))


def public_pem() -> str:
    return receipt_key().public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode()
