import re

from django.http import HttpRequest
from ninja.security import HttpBearer

from chatapp.accounts import auditors
from chatapp.accounts.models import Scope, User
from chatapp.accounts.tokens import ACCESS_PREFIX, ONLY_THE_GATEWAY, bearer_of, check_scope
from chatapp.lib.errors import Forbidden

_WRITES = {
    Scope.DECIDE: r"decisions|calls/<>/(comments|decision|preview|settle)",
    Scope.CHAT: (
        r"(conversations|turns|attachments)(/.*)?|assistants/<>/conversations|shares/<>"
        r"|calls/<>/(comments|story|withdraw|answer|cancel)|servers/<>/(calls|prompts|resources)"
    ),
}


def scopes_for(method: str, route: str) -> list[Scope]:
    """Any one is enough. A write that is not listed needs `manage`, so no new route is opened by oversight."""
    if method in ("GET", "HEAD"):
        return [Scope.READ]
    path = auditors.plain_route(route).removeprefix("api/v1/")
    return [scope for scope, pattern in _WRITES.items() if re.fullmatch(pattern, path)] or [Scope.MANAGE]


class TokenAuth(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> User | None:
        assert request.method and request.resolver_match
        if token.strip().startswith(ACCESS_PREFIX):
            raise Forbidden(ONLY_THE_GATEWAY)
        if user := bearer_of(token.strip()):
            auditors.check_route(user, request.method, request.resolver_match.route)
            check_scope(user, *scopes_for(request.method, request.resolver_match.route))
        return user
