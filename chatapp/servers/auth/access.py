"""How one person reaches one server, and where they stand with signing in to it."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from chatapp.accounts.models import User
from chatapp.servers.mcp.errors import SignInNeeded
from chatapp.servers.models import Account, Server


@dataclass(frozen=True)
class Access:
    """All that a connection needs from the database."""

    server: Server
    allow_private: bool
    account: Account | None = None
    oauth_secrets: tuple[str, ...] = field(default=(), repr=False)  # the access token first

    @classmethod
    def of(cls, server: Server, user: User | None) -> "Access":
        account = server.account_of(user)
        return cls(server, server.may_be_private, account, _oauth_secrets(account))

    @property
    def uses_oauth(self) -> bool:
        return self.account is not None and self.account.uses_oauth

    @property
    def token(self) -> str:
        """The bearer token, as it was stored when this was made."""
        return next(iter(self.oauth_secrets), "") or (self.account and self.account.token) or str(self.server.token)

    @property
    def secrets(self) -> list[str]:
        return [*self.server.secrets, self.token, *self.oauth_secrets]


def _oauth_secrets(account: Account | None) -> tuple[str, ...]:
    if not account or not account.uses_oauth:
        return ()
    record = account.records.filter(kind="tokens").first()
    if not record:
        return ()
    from mcp.client.oauth import StoredTokens  # Every command loads this module, and the SDK takes most of a second.

    tokens = StoredTokens.model_validate_json(record.value).tokens
    if not tokens:
        return ()
    return tokens.access_token, tokens.refresh_token or ""


@dataclass(frozen=True)
class SignIn:
    state: Literal["signed_in", "needed", "optional"]
    since: datetime | None
    is_mine: bool  # theirs to begin and end
    is_all_it_needs: bool = False  # nothing else is wrong with the server


def sign_in_of(server: Server, user: User) -> SignIn | None:
    """None for a server that has credentials of its own."""
    if server.is_local or server.has_token:
        return None
    account = server.account_of(user)
    since, is_mine = account.signed_in_at if account else None, server.may_sign_in(user)
    if server.lacks_account(user) or (account and account.challenge is not None):
        # A bare 401 more likely asks for a token in the server's settings.
        offers_oauth = bool(account and "resource_metadata" in (account.challenge or {}))
        is_only_problem = server.status_for(user).error in ("", SignInNeeded.message) and (
            server.per_user or offers_oauth
        )
        return SignIn("needed", since, is_mine, is_only_problem)
    if since:
        return SignIn("signed_in", since, is_mine)
    return SignIn("optional", None, is_mine) if is_mine and not server.headers else None
