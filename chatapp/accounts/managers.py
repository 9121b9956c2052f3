"""Whom the identity provider's manager claim names.

The claim's value is kept with the report, so that it can find a manager whose account is made later.
"""

from django.conf import settings
from django.db.models import Q

from chatapp.accounts.models import User


def are_claimed() -> bool:
    return bool(settings.OIDC and settings.OIDC.manager_claim)


def claimed_for(report: User) -> User | None:
    """The one person with this subject, confirmed address or user name. A name that they chose proves nothing."""
    value = report.manager_claim
    if not value or not settings.OIDC:
        return None
    by_subject = User.objects.filter(socialaccount__provider=settings.OIDC.issuer, socialaccount__uid=value)
    by_name = User.objects.filter(username__iexact=value, chose_name=False)
    # The database's own comparison is wider: PostgreSQL folds a dotless i to I.
    found = {
        *by_subject,
        *(user for user in by_name if user.username.lower() == value.lower()),
        *(user for user in User.objects.with_email(value) if user.email.lower() == value.lower()),
    }
    if len(found) != 1:
        return None
    [manager] = found
    if manager == report or manager.is_service:
        return None
    return manager


def whose_claim_concerns(user: User) -> list[User]:
    """The people whose claim names this account now, or did until it changed."""
    if not are_claimed():
        return []
    assert settings.OIDC
    names_them = Q(manager_claim__iexact=user.username) | Q(manager_claim__iexact=user.email)
    names_them |= Q(manager_claim__in=User.objects.filter(pk=user.pk).values("socialaccount__uid"))
    signed_on = User.objects.filter(socialaccount__provider=settings.OIDC.issuer).exclude(manager_claim="")
    return list(signed_on.filter(names_them | Q(manager=user)).exclude(pk=user.pk))
