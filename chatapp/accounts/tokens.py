"""Tokens, for the API and for agents."""

import secrets
from datetime import timedelta

from django.db import OperationalError
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from chatapp import jobs, live
from chatapp.accounts import two_factor
from chatapp.accounts.models import API_SCOPES, Scope, SecondFactor, Token, User, hash_of
from chatapp.audit.actions import record
from chatapp.lib import disk, locks
from chatapp.lib.errors import Forbidden, Refused
from chatapp.lib.prepared import Prepared
from chatapp.lib.text import reveal, tidy
from chatapp.live import topics

MOST_TOKENS = 50


@locks.policy()
def create_token(user: User) -> str:
    """For the operator: a token that can do all that this person can."""
    factor = SecondFactor.objects.filter(user=user).values_list("pk", flat=True).first()
    return _issue(Token(user=user, name="sayso token", scopes=API_SCOPES, factor_id=factor), None)


@locks.policy()
def create_own_token(user: User, name: str, scopes: list[str], life: timedelta | None) -> str:
    two_factor.check_proven(user)
    if user.tokens.count() >= MOST_TOKENS:
        words = ngettext(
            "You can have at most %(most_tokens)s token. Revoke one first.",
            "You can have at most %(most_tokens)s tokens. Revoke one first.",
            MOST_TOKENS,
        )
        raise Refused(words % {"most_tokens": MOST_TOKENS})
    token = Token(user=user, scopes=[scope for scope in Scope.values if scope in scopes])
    token.name = tidy(reveal(" ".join(name.split())), _("The name"), 60, required=True)
    token.factor_id = user.proven_factor_id if two_factor.is_proven(user) else None
    token.expires_at = timezone.now() + life if life else None
    return _issue(token, user)


def _issue(token: Token, actor: User | None) -> str:
    secret = f"sayso_{secrets.token_urlsafe(32)}"
    token.sha256 = hash_of(secret)
    token.save()
    record("token.created", token, actor, user=token.user_id, scopes=token.scopes)
    return secret


@locks.policy()
def create_agent(user: User, name: str, life: timedelta | None = None) -> str:
    """For the operator: a token with which a program calls tools through the gateway, and does nothing else."""
    expires_at = timezone.now() + life if life else None
    return _issue(Token(user=user, name=name, scopes=[Scope.TOOLS], expires_at=expires_at), None)


@Prepared
def _token_with(sha256: str) -> QuerySet[Token]:
    return Token.objects.select_related("user").filter(sha256=sha256)


def bearer_of(secret: str) -> User | None:
    """The person whom this token acts as, if it still works."""
    return bearer_if_live(_token_with.first(hash_of(secret)))


def bearer_if_live(token: Token | None) -> User | None:
    if not token or token.is_void or token.is_expired:
        return None
    # The page shows only the day, so most requests need no write.
    if not token.used_at or token.used_at.date() != timezone.now().date():
        try:
            Token.objects.filter(pk=token.pk).update(used_at=timezone.now())
        except OperationalError as error:
            if not disk.is_full(error):  # reading must work on a full disk
                raise
    token.user.api_token, token.user.proven_factor_id = token, token.factor_id
    return token.user


def check_scope(user: User, scope: Scope) -> None:
    if user.api_token and scope not in user.api_token.scopes:
        words = _("This token lacks the scope “%(scope)s”. Create one that has it, on your account page.")
        raise Forbidden(words % {"scope": scope})


@locks.policy()
def revoke_token(token: Token, actor: User | None) -> None:
    record("token.revoked", token, actor, user=token.user_id)
    live.publish(topics.user(token.user_id), "account")  # which ends its event streams
    if token.is_agent:
        live.publish(topics.agent(token.pk), "revoked")
        jobs.enqueue("review_calls_of", token.user_id)  # which withdraws its calls
    token.delete()


@locks.policy()
def revoke_tokens(user: User, actor: User | None) -> None:
    for token in user.tokens.all():
        revoke_token(token, actor)
