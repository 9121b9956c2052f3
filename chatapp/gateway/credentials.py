"""Which agent a request to the gateway comes from."""

from chatapp.accounts.models import Token
from chatapp.accounts.tokens import bearer_of
from chatapp.lib.errors import Forbidden


def agent_for(secret: str, origin: str, path: str) -> Token | None:
    """None if the secret does not work at this address. Raises Forbidden for a token that is not an agent's."""
    if not (user := bearer_of(secret)):
        return None
    assert user.api_token
    if not user.api_token.is_agent:
        raise Forbidden(
            "This is an API token. The gateway takes only a token with the scope “tools”, "
            "because an agent must never be able to approve. Create one on the Agents page."
        )
    return user.api_token


def challenge(origin: str, path: str) -> str:
    """The WWW-Authenticate header for a request without a secret that works."""
    return "Bearer"
