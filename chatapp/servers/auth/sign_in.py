"""Signing in to a server, by OAuth or with a token of one's own, and signing out."""

from contextlib import suppress
from typing import Any

from django.core.exceptions import ValidationError
from django.utils import timezone
from django.utils.translation import gettext
from mcp.client.oauth import Challenge

from chatapp import jobs, live
from chatapp.accounts.models import User
from chatapp.audit.actions import record
from chatapp.lib import locks
from chatapp.lib.errors import Forbidden, Refused
from chatapp.lib.threads import in_thread
from chatapp.live import topics
from chatapp.servers.auth import oauth
from chatapp.servers.auth.access import Access
from chatapp.servers.controls import why_off
from chatapp.servers.mcp import client
from chatapp.servers.mcp.errors import ServerError, SignInNeeded
from chatapp.servers.models import Account, Server, bare_token, credentials


async def begin(server: Server, user: User, origin: str, session_id: str) -> tuple[str, str]:
    """Returns the address to send the browser to, and the `state` that it will bring back. Raises ServerError."""
    access = await in_thread(_prepare, server, user)
    assert access.account
    challenge = access.account.challenge
    if not challenge:
        # A server names its authorization server when it turns away a request that has no token.
        try:
            await client.list_tools(Access(access.server, access.allow_private))
        except SignInNeeded as refusal:
            challenge = refusal.challenge
    async with oauth.explained(access) as wire:
        if server.oauth_client_id and not server.oauth_issuer:
            found = await oauth.auth(access, wire).discover()
            server.oauth_issuer = found.authorization_server.issuer
            await in_thread(server.save, update_fields=["oauth_issuer"])
        asked = Challenge(server_url=server.url, params=challenge) if challenge else None
        request = await oauth.auth(access, wire, origin).start_authorization(asked, session_id=session_id)
    return request.url, request.state


async def finish(server: Server, user: User, origin: str, session_id: str, callback_url: str) -> None:
    """Raises ServerError."""
    access = await in_thread(_prepare, server, user)
    assert access.account
    async with oauth.explained(access) as wire:
        app = oauth.app(access, wire, origin)
        result = await app.finish_authorization(callback_url, user_id=str(access.account.pk), session_id=session_id)
    if not result.repeated:
        await in_thread(_signed_in, access.account, user, "")


@locks.policy()
def with_token(server: Server, user: User, token: str) -> None:
    if not server.per_user:
        raise Refused(gettext("This server's token is among its settings."))
    account = _account(server, user)
    if reason := why_off(server):
        raise Refused(reason)  # trying the token would send it there
    account.token = bare_token(token)
    if not account.token or credentials.PLACEHOLDER.search(account.token):
        raise ValidationError(
            {"token": credentials.HOLDS_PLACEHOLDER if account.token else gettext("Paste the token.")}
        )
    account.full_clean()
    account.records.all().delete()
    _signed_in(account, user, account.token)


async def sign_out(server: Server, user: User) -> None:
    """The tokens are erased even if the authorization server cannot be told."""
    account = await in_thread(_account, server, user)
    access = await in_thread(Access.of, server, user)
    if access.uses_oauth:
        with suppress(ServerError):
            async with oauth.explained(access) as wire:
                await oauth.auth(access, wire).delete_tokens()
    await in_thread(_signed_out, account, user)


@locks.transaction()
def note_refusal(access: Access, user: User | None, refusal: SignInNeeded, *, of_listing: bool) -> None:
    """Keep what the server asked for, for the next sign-in. A refused call can be one that needs more scopes."""
    server = access.server
    locks.counters("server", server.pk)
    if (server.per_user and not user) or not Server.objects.filter(pk=server.pk).exists():
        return
    account, _ = server.accounts.get_or_create(user=user if server.per_user else None)
    if account.signed_in_at == (access.account and access.account.signed_in_at):  # otherwise it is answered already
        account.challenge, account.is_refused = refusal.challenge, account.is_refused or of_listing
        account.save(update_fields=["challenge", "is_refused"])


def _account(server: Server, user: User) -> Account:
    if not server.may_sign_in(user):
        raise Forbidden(gettext("Only this server's owner can sign in to it."))
    return server.accounts.get_or_create(user=user if server.per_user else None)[0]


def _prepare(server: Server, user: User) -> Access:
    _account(server, user)
    if reason := why_off(server):
        raise ServerError(reason)
    if server.has_token:
        raise ServerError(gettext("This server has a token of its own. Remove that to sign in instead."))
    return Access.of(server, user)


@locks.policy()
def _signed_in(account: Account, user: User, token: str) -> None:
    account.refresh_from_db()
    # Waiting calls go on after a sign-in that the server asked for, but not after a change of account.
    is_switch = account.signed_in_at is not None and account.challenge is None
    _update(account, user, "server.signed_in", is_switch, token=token, signed_in_at=timezone.now())


@locks.policy()
def _signed_out(account: Account, user: User) -> None:
    account.records.all().delete()
    _update(account, user, "server.signed_out", True, token="", signed_in_at=None)


def _update(account: Account, user: User, action: str, is_switch: bool, **fields: Any) -> None:
    fields |= {"challenge": None, "is_refused": False, "tool_pins": None, "error": "", "error_detail": ""}
    Account.objects.filter(pk=account.pk).update(**fields, **({"changed_at": timezone.now()} if is_switch else {}))
    record(action, account.server, user, account=account.pk)
    if concerned := account.user_id or account.server.owner_id:
        jobs.enqueue("review_calls_of", concerned)
    else:
        jobs.enqueue("review_open_calls")
    live.publish(topics.MODELS, "models")
