"""Keeping one admin who can sign in."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.utils.translation import gettext_lazy

from chatapp.accounts.models import User
from chatapp.lib import locks
from chatapp.lib.errors import Refused

NONE_LEFT = gettext_lazy(
    "That would leave no admin who can sign in. First see that another admin has a password or single sign-on."
)


def who_can_sign_in() -> list[User]:
    admins = User.objects.filter(is_superuser=True, is_active=True)
    return [admin for admin in admins if admin.has_usable_password() or admin.has_sign_on]


@contextmanager
def keeping_an_admin() -> Iterator[None]:
    """A transaction that is undone, with Refused, if it takes away the last admin who can sign in."""
    with locks.policy():
        had_one = bool(who_can_sign_in())
        yield
        if had_one and not who_can_sign_in():
            raise Refused(NONE_LEFT)
