"""The secrets in the links that `serve` and `demo` print."""

from typing import Literal

from django.utils.crypto import constant_time_compare

from chatapp.audit.models import Entry
from chatapp.lib.digest import signature

Purpose = Literal["setup", "demo"]


def secret_for(purpose: Purpose) -> str:
    if purpose == "setup":
        # A link from an old log must not come back to life when the last admin is gone.
        admins_saved = Entry.objects.filter(action="user.saved", facts__admin=True).count()
        return signature("link", purpose, admins_saved)[:32]
    return signature("link", purpose)[:32]


def is_valid(purpose: Purpose, secret: str) -> bool:
    return constant_time_compare(secret, secret_for(purpose))
