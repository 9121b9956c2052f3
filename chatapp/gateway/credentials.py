"""Which agent a request to the gateway comes from."""

from datetime import datetime
from typing import Any

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone
from oauth2_provider.models import AccessToken

from chatapp.accounts import auditors, tokens
from chatapp.accounts.models import Scope, Token, User, hash_of
from chatapp.gateway.oauth import audience
from chatapp.lib.errors import Forbidden
from chatapp.lib.prepared import Prepared


def agent_for(secret: str, origin: str, path: str) -> Token | None:
    """None if the secret does not work at this address. Raises Forbidden for a token that is not an agent's."""
    if secret.startswith(tokens.ACCESS_PREFIX):
        user = _bearer_by_consent(secret, audience.canonical(origin + path, origin))
    else:
        user = tokens.bearer_of(secret)
    if not user:
        return None
    if user.is_auditor:
        raise Forbidden(auditors.CHANGES_NOTHING)
    assert user.api_token
    if not user.api_token.is_agent:
        raise Forbidden(
            "This is an API token. The gateway takes only a token with the scope “tools”, "
            "because an agent must never be able to approve. Create one on the Agents page."
        )
    return user.api_token


def challenge(origin: str, path: str) -> str:
    """The WWW-Authenticate header for a request without a secret that works."""
    if not settings.AGENT_OAUTH:
        return "Bearer"
    label = audience.label_in(audience.canonical(origin + path, origin) or "")
    document = f"{origin}/.well-known/oauth-protected-resource/mcp/{label}".rstrip("/")
    return f'Bearer resource_metadata="{document}", scope="{Scope.TOOLS}"'


def _bearer_by_consent(secret: str, address: str | None) -> User | None:
    if not settings.AGENT_OAUTH or not address:
        return None
    if not (found := _access_with.first(hash_of(secret), timezone.now())):
        return None
    user_id, client_id, granted = found
    if not audience.covers(granted, address):
        return None
    agent = tokens.consent_of(user_id, client_id)
    if agent and agent.user.is_service:  # It consented as a person, and now gets its tokens from the command.
        return None
    return tokens.bearer_if_live(agent)


@Prepared
def _access_with(sha256: str, now: datetime) -> QuerySet[Any, tuple[int, str, list[str]]]:
    live: QuerySet[Any] = AccessToken.objects.filter(token_checksum=sha256, expires__gt=now)
    return live.values_list("user", "application__client_id", "resource")
