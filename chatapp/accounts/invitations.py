import secrets
from collections.abc import Iterable
from datetime import timedelta

from django.contrib.auth.models import Group
from django.utils import timezone
from django.utils.translation import gettext as _

from chatapp.accounts.actions import revoke_invitation, save_user
from chatapp.accounts.models import Invitation, User, hash_of
from chatapp.audit.actions import record
from chatapp.lib import locks
from chatapp.lib.errors import Conflict

LIFE = timedelta(days=7)


@locks.policy()
def invite(email: str, groups: Iterable[Group], admin: User) -> str:
    """Returns the secret of the link. It replaces an earlier invitation to the same address."""
    _check_is_new(email)
    for earlier in Invitation.objects.filter(email__iexact=email).exclude(email=""):
        revoke_invitation(earlier, admin)
    for lapsed in Invitation.objects.exclude(pk__in=Invitation.objects.open()):
        revoke_invitation(lapsed, None)
    secret = secrets.token_urlsafe(32)
    invitation = Invitation.objects.create(
        email=email, invited_by=admin, sha256=hash_of(secret), expires_at=timezone.now() + LIFE
    )
    invitation.groups.set(groups)
    record("invitation.created", invitation, admin, groups=sorted(group.pk for group in invitation.groups.all()))
    return secret


def find(secret: str) -> Invitation | None:
    return Invitation.objects.open().filter(sha256=hash_of(secret)).first()


def sent_to(email: str) -> Invitation | None:
    alike = Invitation.objects.open().filter(email__iexact=email).exclude(email="")
    # PostgreSQL folds a dotless i to I.
    return next((each for each in alike if each.email.lower() == email.lower()), None)


@locks.policy()
def accept(secret: str, user: User) -> None:
    if not (invitation := find(secret)):
        raise Conflict(_("This invitation was used or revoked a moment ago."))
    use(invitation, user)


def use(invitation: Invitation, user: User) -> None:
    """Save the new account that it is for. The caller holds the policy lock."""
    _check_is_new(invitation.email)
    user.email, user.chose_name = invitation.email, True
    save_user(user, invitation.groups.all(), invitation.invited_by)
    record("invitation.accepted", invitation, user)
    invitation.delete()


def _check_is_new(email: str) -> None:
    # Two accounts would give one person two votes.
    if User.objects.with_email(email):
        raise Conflict(_("There is already an account with the address %(email)s.") % {"email": email})
