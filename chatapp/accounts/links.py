"""The secrets in the links that `serve` and `demo` print."""

from typing import Literal

from django.utils.crypto import constant_time_compare

from chatapp.accounts.models import SetUpLink
from chatapp.lib.digest import signature

Purpose = Literal["setup", "demo"]


def secret_for(purpose: Purpose) -> str:
    if purpose == "setup":
        return signature("link", purpose, SetUpLink.current_number())[:32]
    return signature("link", purpose)[:32]


def is_valid(purpose: Purpose, secret: str) -> bool:
    return constant_time_compare(secret, secret_for(purpose))
