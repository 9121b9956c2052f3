"""Clearing out codes and secrets that have run out, and clients to which nobody consents."""

from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db.models import Q, QuerySet
from django.utils import timezone
from oauth2_provider.models import AccessToken, Application, Grant, RefreshToken

from chatapp.accounts.models import Token
from chatapp.lib import locks

# A client remembers its registration, and a spent refresh token is kept so that its theft is noticed.
KEPT = timedelta(days=7)
BATCH = 500


def _leftovers() -> list[QuerySet[Any]]:
    now = timezone.now()
    idle_since = now - timedelta(seconds=settings.OAUTH2_PROVIDER["REFRESH_TOKEN_EXPIRE_SECONDS"])
    return [
        Grant.objects.filter(expires__lt=now),
        RefreshToken.objects.filter(Q(revoked__lt=now - KEPT) | Q(created__lt=idle_since)),
        # A refresh token works only while its expired access token is there.
        AccessToken.objects.filter(Q(created__lt=idle_since) | Q(refresh_token=None, expires__lt=now)),
        Application.objects.filter(updated__lt=now - KEPT).exclude(client_id__in=Token.objects.values("client_id")),
    ]


def is_due() -> bool:
    return Application.objects.exists() and any(rows.exists() for rows in _leftovers())


@locks.policy()
def clear() -> None:
    for rows in _leftovers():
        rows.model.objects.filter(pk__in=list(rows.values_list("pk", flat=True)[:BATCH])).delete()
