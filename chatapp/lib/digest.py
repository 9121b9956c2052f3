import hashlib
import json

from django.conf import settings
from django.utils.crypto import salted_hmac


def digest(*values: object) -> str:
    """A keyed hash of JSON values: equal for equal values, and useless for guessing them.

    Its key is never rotated. Calls, grants and audit rows store digests, and some of the values are gone.
    """
    text = json.dumps(values, sort_keys=True)
    return salted_hmac("sayso.digest", text, secret=settings.DIGEST_KEY, algorithm="sha256").hexdigest()


def signature(*values: object) -> str:
    """The same, for what gives access. Replacing the signing key voids it."""
    return salted_hmac("sayso.signature", json.dumps(values, sort_keys=True), algorithm="sha256").hexdigest()


def fingerprint(value: object) -> str:
    """The SHA-256 of a JSON value with sorted keys, no spaces and ASCII escapes. It needs no key to check."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, separators=(",", ":")).encode()).hexdigest()
