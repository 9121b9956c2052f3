"""All that an auditor can reach, on the pages and in the API. A route that is not listed here refuses them.

Reads are listed too, because a GET can change things (an OAuth callback) or show a chat.
"""

import re

from django.utils.translation import gettext_lazy

from chatapp.accounts.models import User
from chatapp.lib.errors import Forbidden

CHANGES_NOTHING = gettext_lazy(
    "This is an auditor's account. It reads Activity, receipts, rules and the audit log, and changes nothing."
)
TOKENS_ONLY_READ = gettext_lazy("An auditor changes nothing, so their tokens can only have the scope “read”.")

# A route's parameters are written <>.
_READS = [
    r"activity/.*|calls/<>/receipt/",
    r"rules/|rules/<>/read/",
    r"usage/.*|access/",
    r"accounts/|api/docs/|drafts/|healthz",
    r"api/v1/(activity(/.*)?|audit/export|calls/<>/receipt|rules(/<>)?|usage(/.*)?|budgets|tokens|agents|grants)",
]
_OWN_SIGN_IN = [
    r"accounts/(login|login/code|logout|sso|sso/callback)/|demo/(switch|enter/<>/<>)/",
    r"accounts/(password|reset|reset/<>/<>)/",
    r"accounts/two-factor/((confirm|codes|off)/)?",
    r"accounts/(tokens/new|tokens/<>/revoke|new/<>/<>)/",
]


def plain_route(route: str) -> str:
    return re.sub(r"<[^>]*>", "<>", route)


def check_route(user: User, method: str, route: str) -> None:
    if user.is_auditor and not _is_open(method, plain_route(route)):
        raise Forbidden(CHANGES_NOTHING)


def _is_open(method: str, route: str) -> bool:
    patterns = [*_OWN_SIGN_IN, *_READS] if method in ("GET", "HEAD") else _OWN_SIGN_IN
    return any(re.fullmatch(pattern, route) for pattern in patterns)
