"""oauthlib's server with the toolkit's storage, for the code and refresh grants only.

Import this where it is used. It costs memory that a Sayso without OAuth clients need not spend.
"""

import secrets
from typing import Any

from django.utils.translation import gettext as _
from oauth2_provider.models import Grant
from oauth2_provider.oauth2_validators import OAuth2Validator
from oauthlib.oauth2 import WebApplicationServer
from oauthlib.oauth2.rfc6749.errors import CustomOAuth2Error, InvalidGrantError

from chatapp.accounts import limits, tokens
from chatapp.accounts.models import hash_of
from chatapp.gateway.oauth import audience

ACCESS_SECONDS = 3600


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
        super().save_bearer_token(token, request)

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
