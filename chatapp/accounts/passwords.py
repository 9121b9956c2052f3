"""Changing a password, or setting a forgotten one through a signed link, which dies when the password changes."""

from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from chatapp import jobs
from chatapp.accounts import limits
from chatapp.accounts.actions import recheck_account, save_user
from chatapp.accounts.models import User
from chatapp.audit.actions import record
from chatapp.lib import locks
from chatapp.lib.errors import Conflict, Refused

NONE_FOR_A_SERVICE = gettext_lazy("A service account cannot sign in, so it has no password.")


def _links_of(user: User) -> PasswordResetTokenGenerator:
    """Shutting someone out voids the links that they were sent."""
    links = PasswordResetTokenGenerator()
    links.key_salt += user.shut_out_mark
    return links


def link_secret(user: User) -> str:
    return _links_of(user).make_token(user)


def may_use(user: User) -> bool:
    """A password would keep working after the identity provider has shut someone out. Admins keep theirs."""
    return (user.is_admin and user.has_usable_password()) or not user.has_sign_on


def may_reset(user: User) -> bool:
    return user.is_active_person and may_use(user)


def change(user: User, password: str) -> None:
    """Hashing is slow, and an admin may close the account or set its password meanwhile. That must stand."""
    unchanged = User.objects.filter(pk=user.pk, password=user.password, is_active=True)
    user.set_password(password)
    with locks.policy():
        if not unchanged.update(password=user.password):
            raise Conflict(_("Your account was changed a moment ago. Sign in again."))
        record("user.password_changed", user, user)
        recheck_account(user)


@locks.policy()
def set_by_admin(changed: User, admin: User) -> None:
    """`changed` holds the new password, unsaved. The rest of it is from before the hashing, and may be out of date."""
    user = User.objects.get(pk=changed.pk)
    user.password = changed.password
    save_user(user, None, admin)


@locks.policy()
def set_by_operator(changed: User) -> None:
    if changed.is_service:
        raise Refused(NONE_FOR_A_SERVICE)
    changed.save(update_fields=["password"])
    record("user.password_set", changed)


@locks.transaction()
def ask_for_link(email: str, address: str) -> None:
    """A job sends the mail, so that no wait for the mail server tells whether the account exists."""
    limits.spend(*limits.reset_links(email, address))
    for user in filter(may_reset, User.objects.with_email(email)):
        record("user.reset_asked", user)
        jobs.enqueue("send_reset_link", user.pk)


def holder_of(pk: int, secret: str) -> User | None:
    user = User.objects.filter(pk=pk).first()
    return user if user and _links_of(user).check_token(user, secret) and may_reset(user) else None


@locks.policy()
def reset(changed: User, secret: str) -> None:
    """`changed` holds the new password, unsaved."""
    if not holder_of(changed.pk, secret):
        raise Conflict(_("This link was used a moment ago."))
    changed.save(update_fields=["password"])
    record("user.password_reset", changed, changed)
    recheck_account(changed)
