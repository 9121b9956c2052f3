"""oauthlib's server with the toolkit's storage, for the code and refresh grants only.

Import this where it is used. It costs memory that a Sayso without OAuth clients need not spend.
"""

import secrets
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _
from oauth2_provider.models import Grant, RefreshToken
from oauth2_provider.oauth2_validators import OAuth2Validator
from oauthlib.oauth2 import WebApplicationServer
from oauthlib.oauth2.rfc6749.errors import CustomOAuth2Error, InvalidGrantError

from chatapp.accounts import limits, tokens
from chatapp.accounts.models import hash_of
from chatapp.gateway.oauth import audience

ACCESS_SECONDS = 3600
# Several sessions of one client share their secrets, and refresh at the same moment. The toolkit's own grace period
# answers them with the same pair, which it cannot do when it stores only hashes.
GRACE = timedelta(minutes=1)


def server_at(origin: str) -> WebApplicationServer:
    return WebApplicationServer(
        _Validator(origin),
        token_generator=lambda request: tokens.ACCESS_PREFIX + secrets.token_urlsafe(32),
        refresh_token_generator=lambda request: f"sayso-refresh_{secrets.token_urlsafe(32)}",
        token_expires_in=ACCESS_SECONDS,
    )


class _Validator(OAuth2Validator):
    def __init__(self, origin: str) -> None:
        self._origin = origin

    def save_authorization_code(self, client_id: str, code: dict[str, str], request: Any) -> None:
        """The toolkit would store the code itself."""
        super().save_authorization_code(client_id, {"code": hash_of(code["code"])}, request)

    def save_bearer_token(self, token: dict[str, Any], request: Any) -> None:
        agent = tokens.consent_of(request.user.pk, request.client.client_id)
        if not agent or agent.is_void or request.user.is_service:
            raise InvalidGrantError(request=request)
        if request.resource:
            self._narrow(request)
        limits.spend(limits.Limit(("refreshes", agent.pk), 120, limits.HOUR, _("This agent refreshes too often.")))
        if request.grant_type == "refresh_token":
            self._rotate(token, request)
        else:
            super().save_bearer_token(token, request)
            _refresh_tokens(token["refresh_token"]).update(token_family=_family_of(request))

    def validate_code(self, client_id: str, code: str, client: Any, request: Any) -> bool:
        """A code that is used twice may have been stolen, so its second use ends the secrets that came of its first."""
        if super().validate_code(client_id, code, client, request):
            return True
        RefreshToken.revoke_family(_family_of(request))
        return False

    def _rotate(self, token: dict[str, Any], request: Any) -> None:
        """The toolkit would also end the last access token, which another session may be using. It runs out."""
        spent, request.refresh_token_instance = request.refresh_token_instance, None
        request.resource = spent.resource
        super().save_bearer_token(token, request)
        _refresh_tokens(token["refresh_token"]).update(token_family=spent.token_family)
        RefreshToken.objects.filter(pk=spent.pk, revoked=None).update(revoked=timezone.now())

    def validate_refresh_token(self, refresh_token: str, client: Any, request: Any) -> bool:
        """One that was revoked, and not just spent, has lost its access token."""
        just_spent = _refresh_tokens(refresh_token).filter(revoked__gt=timezone.now() - GRACE, application=client)
        if spent := just_spent.exclude(access_token=None).first():
            request.user, request.refresh_token_instance = spent.user, spent
            return True
        return bool(super().validate_refresh_token(refresh_token, client, request))

    def revoke_token(self, token: str, token_type_hint: str, request: Any) -> None:
        """Any secret that came of one code ends them all."""
        either = Q(token_checksum=hash_of(token)) | Q(access_token__token_checksum=hash_of(token))
        for found in RefreshToken.objects.filter(either, application=request.client):
            RefreshToken.revoke_family(found.token_family)

    def _narrow(self, request: Any) -> None:
        """The toolkit takes only the granted resource, as it is spelt. One server's address is within the gateway's."""
        if request.grant_type == "refresh_token":
            granted = request.refresh_token_instance
        else:
            granted = Grant.objects.get(code=request.code)
        address = audience.canonical(request.resource, self._origin)
        if not address or not audience.covers(granted.resource, address):
            raise CustomOAuth2Error("invalid_target", description=f"The consent is for {granted.resource[0]}.")
        granted.resource = request.resource = [address]
        granted.save(update_fields=["resource"])


def _family_of(request: Any) -> UUID:
    """The verifier counts, so that someone who has only seen a code cannot sign its client out."""
    return UUID(hash_of(f"{request.client.client_id} {request.code} {request.code_verifier}")[:32])


def _refresh_tokens(secret: str) -> QuerySet[Any]:
    found: QuerySet[Any] = RefreshToken.objects.filter(token_checksum=hash_of(secret))
    return found
