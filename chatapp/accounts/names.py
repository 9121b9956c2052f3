"""Finding a person or a group by the name that someone typed."""

from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.contrib.auth.models import Group
from django.utils.translation import gettext as _

from chatapp.accounts.models import EmailClaim, User, fold_email
from chatapp.lib.errors import Refused
from chatapp.lib.text import tidy

LONGEST = 254  # an email address


def person_named(name: str) -> User:
    name = tidy(name, _("The name"), LONGEST, required=True)
    people = User.objects.filter(is_active=True)
    found = list(people.filter(username__iexact=name) or people.filter(email__iexact=name)[:2])
    if len(found) != 1:
        raise Refused(_("There is no person “%(name)s”. Give their user name.") % {"name": name})
    return found[0]


def username_for(typed: str) -> str:
    """Whose password a sign-in is checked and counted against, so that all names of an account share its limits.

    An unconfirmed address comes last, for its first claimant only, and only while that claim is open.
    """
    with_password = User.objects.exclude(password__startswith=UNUSABLE_PASSWORD_PREFIX)
    if "@" not in typed or with_password.filter(username__iexact=typed).exists():
        return typed
    # Every spelling that `limits.passwords` counts as this address must lead to the same account.
    plain = fold_email(typed.upper().casefold())
    holders = User.objects.with_email(typed) or User.objects.with_email(plain)
    if len(holders) == 1:
        return holders[0].username
    claim = EmailClaim.objects.open().filter(folded=plain, user__is_active=True).order_by("id").first()
    if claim and not holders:
        return claim.user.username
    return typed


def group_named(name: str) -> Group:
    name = tidy(name, _("The name"), LONGEST, required=True)
    if group := find_group(name):
        return group
    raise Refused(_("There is no group “%(name)s”.") % {"name": name})


def find_group(name: str) -> Group | None:
    """In any case, and with any spacing: a pasted no-break space must not name a second, empty group.

    The exact name comes first, since the admin can make two groups that differ only in those ways.
    """
    return Group.objects.filter(name=name).first() or Group.objects.filter(name__iexact=" ".join(name.split())).first()
