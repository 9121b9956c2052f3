"""Clients, which either register (RFC 7591) or are known by the address of a metadata document.

Both kinds are public, with PKCE in place of a secret. The toolkit's own readers are not used: they refuse a client that
also lists the device grant, hash a password for each anonymous registration, and fetch for anonymous requests.
"""

import json
import re
from datetime import timedelta
from urllib.parse import urlsplit

from asgiref.sync import async_to_sync
from django.utils import timezone
from django.utils.translation import gettext as _
from oauth2_provider.models import Application

from chatapp.accounts import limits
from chatapp.accounts.models import Scope, User
from chatapp.gateway.oauth import documents
from chatapp.gateway.oauth.discovery import GRANT_TYPES
from chatapp.lib import locks
from chatapp.lib.data import Data
from chatapp.lib.errors import Refused
from chatapp.lib.text import reveal, storable

MOST_REDIRECTS, LONGEST_REDIRECT = 10, 500
DOCUMENT_LIFE = timedelta(hours=1)
LOOPBACK = ("localhost", "127.0.0.1", "::1")
# Any scheme with a dot is an app's own too (RFC 8252). Others, such as `javascript` or `smb`, can do harm.
APP_SCHEMES = ("cursor", "vscode", "vscode-insiders", "vscodium", "windsurf", "zed", "kiro", "claude", "raycast")
_URI = re.compile(r"[A-Za-z0-9._~:/?\[\]!$&'()*+,;=%@-]+")  # with no fragment, and nothing that browsers rewrite


class BadRedirect(Refused):
    pass


def register(body: bytes, address: str) -> Data:
    """Anyone may, so it is limited for each address and in all."""
    client = Application(registration_source=Application.RegistrationSource.DCR, **_fields(_parse(body)))
    cause = _("Too many clients have registered.")
    allowed = [limits.Limit(("registrations",), 2000, timedelta(days=1), cause)]
    if address:
        allowed.append(limits.Limit(("registrations from", address), 60, limits.HOUR, cause))
    with locks.transaction():
        limits.spend(*allowed)
        client.save()
    return {
        "client_id": client.client_id,
        "client_id_issued_at": int(client.created.timestamp()),
        "client_name": client.name,
        "redirect_uris": client.redirect_uris.split(),
        "grant_types": GRANT_TYPES,
        "response_types": ["code"],
        "token_endpoint_auth_method": "none",
        "scope": Scope.TOOLS,
    }


def find(client_id: str, user: User) -> Application:
    """It may fetch a document, so call it outside a transaction."""
    client = Application.objects.filter(client_id=client_id).first()
    if client and (not client.cimd_expires_at or client.cimd_expires_at > timezone.now()):
        return client
    if not client_id.startswith("https://"):
        raise Refused(_("Sayso does not know this client. Remove Sayso from the client, and add it again."))
    if len(client_id) > 255 or not _is_uri(client_id) or not urlsplit(client_id).path.strip("/"):
        raise Refused(_("The client's id is not a valid address of a metadata document."))
    limits.spend(limits.Limit(("client documents", user.pk), 60, limits.HOUR, _("You have tried too many clients.")))
    metadata = _parse(async_to_sync(documents.fetch)(client_id))
    if metadata.get("client_id") != client_id:
        raise Refused(_("The client's metadata document is for another client_id."))
    fields = _fields(metadata) | {
        "registration_source": Application.RegistrationSource.CIMD,
        "cimd_expires_at": timezone.now() + DOCUMENT_LIFE,
    }
    with locks.transaction():
        return Application.objects.update_or_create(client_id=client_id, defaults=fields)[0]


def _parse(body: bytes) -> Data:
    if len(body) > documents.LARGEST:
        raise Refused(_("The client's metadata is larger than %(size)s kB.") % {"size": documents.LARGEST // 1000})
    try:
        metadata = json.loads(body)
    except (ValueError, RecursionError):
        metadata = None
    if not isinstance(metadata, dict):
        raise Refused(_("The client's metadata is not a JSON object."))
    return metadata


def _fields(metadata: Data) -> Data:
    name, redirects = metadata.get("client_name") or "", metadata.get("redirect_uris")
    grant_types = metadata.get("grant_types") or GRANT_TYPES
    if not isinstance(name, str):
        raise Refused(_("client_name must be text."))
    if not isinstance(grant_types, list) or "authorization_code" not in grant_types:
        raise Refused(_("grant_types must include authorization_code. A program without a person needs a token."))
    if not isinstance(redirects, list) or not 0 < len(redirects) <= MOST_REDIRECTS:
        raise BadRedirect(_("redirect_uris must list 1 to %(most)s addresses.") % {"most": MOST_REDIRECTS})
    if not all(map(is_safe_redirect, redirects)):
        words = _(
            "Each of redirect_uris must use https, http on localhost, or an app's own scheme such as cursor or "
            "com.example.app. It can have %(longest)s characters, and no fragment or user name."
        )
        raise BadRedirect(words % {"longest": LONGEST_REDIRECT})
    return {
        "name": reveal(storable(" ".join(name.split())))[:60] or "MCP client",
        "redirect_uris": " ".join(redirects),
        "client_type": Application.CLIENT_PUBLIC,
        "authorization_grant_type": Application.GRANT_AUTHORIZATION_CODE,
        "client_secret": "",
        "hash_client_secret": False,
    }


def is_safe_redirect(uri: object) -> bool:
    if not isinstance(uri, str) or len(uri) > LONGEST_REDIRECT or not _is_uri(uri):
        return False
    parts = urlsplit(uri)
    if parts.scheme == "http":
        return parts.hostname in LOOPBACK
    if parts.scheme == "https":
        return bool(parts.hostname)
    return parts.scheme in APP_SCHEMES or "." in parts.scheme


def _is_uri(text: str) -> bool:
    try:
        parts = urlsplit(text)
        return bool(_URI.fullmatch(text)) and "@" not in parts.netloc and parts.port != 0
    except ValueError:
        return False
