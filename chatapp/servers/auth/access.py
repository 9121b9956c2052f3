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
        tokens = account.oauth_tokens if account else None
        secrets = (tokens.access_token, tokens.refresh_token or "") if tokens else ()
        return cls(server, server.may_be_private, account, secrets)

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
