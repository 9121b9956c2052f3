"""The SDK's OAuth client, with our store and our address guard. Its locks are in the store, so they span processes."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta

from django.conf import settings
from django.db import IntegrityError
from django.utils import timezone
from mcp.client.oauth import OAuthApp, OAuthError, RegisteredClient, ServerSettings, StoreKey, UserAuth

from chatapp.lib import locks
from chatapp.lib.digest import digest
from chatapp.lib.masking import Masker
from chatapp.lib.scrub import Scrubber
from chatapp.lib.threads import in_thread
from chatapp.servers.auth.access import Access
from chatapp.servers.mcp import failures, network
from chatapp.servers.mcp.wire import Wire
from chatapp.servers.models import Account, OAuthRecord

NAME = "Sayso"
CALLBACK = "/oauth/{issuer_hash}/callback/"
DOCUMENT = "/client-metadata.json"


class Store:
    """One account's records, so that they go when it does."""

    def __init__(self, account: Account) -> None:
        self._account = account

    async def get(self, key: StoreKey, /) -> str | None:
        current = self._account.records.filter(key=str(key)).exclude(expires_at__lte=timezone.now())
        return await in_thread(current.values_list("value", flat=True).first)

    async def compare_and_set(self, key: StoreKey, expected: str | None, value: str | None, ttl: int | None, /) -> bool:
        try:
            return await in_thread(self._swap, key, expected, value, ttl)
        except IntegrityError:
            return False

    @locks.transaction()
    def _swap(self, key: StoreKey, expected: str | None, value: str | None, ttl: int | None) -> bool:
        locks.counters("oauth", self._account.pk)
        now = timezone.now()
        self._account.records.filter(expires_at__lte=now).delete()
        fields = {"value": value, "seal": digest(value), "expires_at": now + timedelta(seconds=ttl) if ttl else None}
        if expected is None:
            OAuthRecord.objects.create(account=self._account, key=str(key), kind=key.kind, **fields)
            return True
        unchanged = self._account.records.filter(key=str(key), seal=digest(expected))
        return bool(unchanged.delete()[0] if value is None else unchanged.update(**fields))


def document_url() -> str | None:
    """Where an authorization server can read who we are, in place of a registration."""
    is_offered = settings.OAUTH_CLIENT_DOCUMENT and settings.PUBLIC_URL.startswith("https:")
    return settings.PUBLIC_URL + DOCUMENT if is_offered else None


def document() -> dict[str, object]:
    return {
        "client_id": document_url(),
        "client_name": NAME,
        "client_uri": settings.PUBLIC_URL,
        "redirect_uris": [settings.PUBLIC_URL + CALLBACK.format(issuer_hash="cimd")],
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": "none",
    }


def app(access: Access, wire: Wire, origin: str = "") -> OAuthApp:
    """`origin` is where the browser has Sayso, for a sign-in."""
    server = access.server
    assert access.account
    client = None
    if server.oauth_client_id and server.oauth_issuer:
        client = RegisteredClient(
            issuer=server.oauth_issuer,
            client_id=server.oauth_client_id,
            client_secret=server.oauth_client_secret or None,
        )
    return OAuthApp(
        NAME,
        store=Store(access.account),
        redirect_uri=origin + CALLBACK if origin else None,
        client_metadata_url=document_url(),
        server_settings={server.url: ServerSettings(client=client, scopes=server.oauth_scopes.split() or None)},
        http_client_factory=lambda: network.http_client(
            {}, wire, network.Route(redirects=True), allow_private=access.allow_private
        ),
    )


def auth(access: Access, wire: Wire, origin: str = "") -> UserAuth:
    assert access.account
    return app(access, wire, origin).auth(access.server.url, user_id=str(access.account.pk))


@asynccontextmanager
async def explained(access: Access) -> AsyncIterator[Wire]:
    """Turns the SDK's errors into ServerError."""
    wire = Wire()
    try:
        yield wire
    except OAuthError as error:
        raise failures.explain(error, wire, access.allow_private, Scrubber(access.secrets), Masker([])) from None


async def renew(access: Access) -> None:
    """Replace the stored access token if it is about to expire. Raises ServerError."""
    async with explained(access) as wire:
        await auth(access, wire).get_access_token()
