import json

from django.utils.crypto import salted_hmac


def digest(*values: object) -> str:
    """A keyed hash of JSON values: equal for equal values, and useless for guessing them."""
    return salted_hmac("sayso.digest", json.dumps(values, sort_keys=True), algorithm="sha256").hexdigest()
