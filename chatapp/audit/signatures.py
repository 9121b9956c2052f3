"""A receipt as a file: JSON whose first line holds the signature of every byte after that line.

Nothing here needs Django's settings or a data folder.
"""

import hashlib
import json
import re
from base64 import b64decode, b64encode
from typing import Any

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.serialization import load_pem_public_key

from chatapp.lib.errors import Refused

FORMAT = "sayso-receipt/1"
# Base64 has spare bits in its last letter. Only the spelling in which they are zero is accepted.
_FIRST_LINE = re.compile(rb'\{"signature": "([A-Za-z0-9+/]{85}[AQgw]==)", "receipt":\n')


def key_id(key: Ed25519PublicKey) -> str:
    return hashlib.sha256(key.public_bytes_raw()).hexdigest()[:16]


def sign(content: dict[str, Any], key: Ed25519PrivateKey) -> bytes:
    signed = _spell({"format": FORMAT, "key": key_id(key.public_key()), **content})
    return b'{"signature": "%s", "receipt":\n%s' % (b64encode(key.sign(signed)), signed)


def check(file: bytes, key: Ed25519PublicKey) -> dict[str, Any]:
    """Return what the receipt says, if not one byte of it has changed."""
    first = _FIRST_LINE.match(file)
    if first and _holds(key, b64decode(first[1]), file[first.end() :]):
        return dict(json.loads(file)["receipt"])
    raise Refused(_why_not(file, key))


def public_key(pem: bytes) -> Ed25519PublicKey:
    try:
        key = load_pem_public_key(pem)
    except (ValueError, UnsupportedAlgorithm):
        raise Refused("It is not a public key in PEM form and plain ASCII, as `sayso audit key` prints it.") from None
    if not isinstance(key, Ed25519PublicKey):
        raise Refused("It is not an Ed25519 key, so it is not Sayso's.")
    return key


def _spell(content: object) -> bytes:
    return json.dumps(content, indent=2).encode() + b"}\n"


def _holds(key: Ed25519PublicKey, signature: bytes, signed: bytes) -> bool:
    try:
        key.verify(signature, signed)
    except InvalidSignature:
        return False
    return True


def _why_not(file: bytes, key: Ed25519PublicKey) -> str:
    try:
        parsed = json.loads(file)
        signature, named, signed = b64decode(parsed["signature"]), parsed["receipt"]["key"], _spell(parsed["receipt"])
    except (ValueError, RecursionError) as error:
        return f"It is not a receipt, or was damaged: {error}."
    except (KeyError, TypeError):
        return "It is not a receipt, or was altered: it lacks the signature, the content or the name of the key."
    if _holds(key, signature, signed):
        return (
            "Its bytes are not those that were signed. An editor may have saved it with other line ends, spacing or "
            "encoding. Use the file as it was downloaded."
        )
    if named != key_id(key):
        return f"It names the key {str(named)[:16]!a}, and the given key is '{key_id(key)}'."
    return "The signature does not match: it was altered, or saved with its fields reordered or respelled."
