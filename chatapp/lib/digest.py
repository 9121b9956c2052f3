import hashlib
import json

from django.utils.crypto import salted_hmac


def digest(*values: object) -> str:
    """A keyed hash of JSON values: equal for equal values, and useless for guessing them."""
    return salted_hmac("sayso.digest", json.dumps(values, sort_keys=True), algorithm="sha256").hexdigest()


def fingerprint(value: object) -> str:
    """The SHA-256 of a JSON value with sorted keys, no spaces and ASCII escapes. It needs no key to check."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, separators=(",", ":")).encode()).hexdigest()
