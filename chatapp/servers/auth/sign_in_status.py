"""Where one person stands with signing in to one server."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from chatapp.accounts.models import User
from chatapp.servers.mcp.errors import SignInNeeded
from chatapp.servers.models import Server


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
