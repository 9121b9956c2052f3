"""The two documents from which a client learns how to sign in. The toolkit's own offer grants that we refuse."""

from django.urls import reverse

from chatapp.accounts.models import Scope
from chatapp.lib.data import Data

GRANT_TYPES = ["authorization_code", "refresh_token"]


def protected_resource(origin: str, address: str) -> Data:
    """RFC 9728."""
    return {
        "resource": address,
        "resource_name": "Sayso",
        "authorization_servers": [origin],
        "scopes_supported": [Scope.TOOLS],
        "bearer_methods_supported": ["header"],
    }


def authorization_server(origin: str) -> Data:
    """RFC 8414."""
    return {
        "issuer": origin,
        "authorization_endpoint": origin + reverse("oauth_consent"),
        "token_endpoint": origin + reverse("oauth_token"),
        "registration_endpoint": origin + reverse("oauth_register"),
        "revocation_endpoint": origin + reverse("oauth_revoke"),
        "scopes_supported": [Scope.TOOLS],
        "response_types_supported": ["code"],
        "response_modes_supported": ["query"],
        "grant_types_supported": GRANT_TYPES,
        "code_challenge_methods_supported": ["S256"],
        "token_endpoint_auth_methods_supported": ["none"],
        "revocation_endpoint_auth_methods_supported": ["none"],
        "authorization_response_iss_parameter_supported": True,
        "client_id_metadata_document_supported": True,
    }
