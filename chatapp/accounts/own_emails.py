"""The address that a person types for themselves.

`User.email` is believed by invitations, sign-on, password resets and `apply`. So what a person types is only a claim,
which none of those read, until they open a link that was mailed to it or an admin enters it.
"""

import secrets
from datetime import timedelta

from django.utils import timezone
from django.utils.translation import gettext as _

from chatapp.accounts import limits, two_factor
from chatapp.accounts.actions import save_user
from chatapp.accounts.models import EmailClaim, User, fold_email, hash_of
from chatapp.audit.actions import record
from chatapp.lib import locks
from chatapp.lib.errors import Conflict, Forbidden

LINK_LIFE = timedelta(hours=24)


def why_fixed(user: User) -> str:
    """Without their address, a person could get a second account by invitation or sign-on, and a second vote."""
    if user.is_auditor:
        return _("Only an admin can change an auditor's address.")
    if user.email and not user.is_admin:
        return _("Your address is confirmed, so only an admin can change it.")
    return ""


def change(user: User, address: str) -> str:
    """Returns the secret of the link that confirms the address, or "" if there is nothing to confirm."""
    two_factor.check_proven(user)
    # A refusal tells that an account has the address. It must count too, so this is outside the transaction.
    if address and not user.is_admin:
        limits.spend(limits.own_emails(user))
    with locks.policy():
        user.refresh_from_db()
        _check_may_have(user, address)
        # An admin can give any account any address, and so is believed about their own.
        if user.is_admin or not address:
            _store(user, address)
            return ""
        folded = fold_email(address)
        # A claim that is made again before it lapses keeps its row, and so its place before later claimants.
        EmailClaim.objects.filter(user=user).exclude(pk__in=EmailClaim.objects.open().filter(folded=folded)).delete()
        secret = secrets.token_urlsafe(32)
        link = {"sha256": hash_of(secret), "link_expires_at": timezone.now() + LINK_LIFE}
        EmailClaim.objects.update_or_create(user=user, defaults={"address": address, "folded": folded, **link})
        record("user.email_claimed", user, user)
        return secret


def find_claim(user: User, secret: str) -> EmailClaim | None:
    """Only the claimant can use the link. Otherwise the address's real owner might confirm a stranger's claim."""
    return EmailClaim.objects.open().filter(user=user, sha256=hash_of(secret)).first()


@locks.policy()
def confirm(user: User, secret: str) -> None:
    user.refresh_from_db()
    if not (claim := find_claim(user, secret)):
        raise Conflict(_("This link was used a moment ago."))
    _check_may_have(user, claim.address)
    _store(user, claim.address)
    record("user.email_confirmed", user, user)


def _check_may_have(user: User, address: str) -> None:
    if reason := why_fixed(user):
        raise Forbidden(reason)
    User(pk=user.pk, email=address).check_email_is_free()


def _store(user: User, address: str) -> None:
    EmailClaim.objects.filter(user=user).delete()
    user.email = address
    save_user(user, None, user)
