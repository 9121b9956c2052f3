from dataclasses import dataclass, field

from chatapp.accounts.models import User
from chatapp.servers.models import Account, Server


@dataclass(frozen=True)
class Access:
    """How one person reaches one server. It holds all that a connection needs from the database."""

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
