"""Tokens, for the API and for agents."""

import secrets
from collections.abc import Callable, Collection
from datetime import timedelta

from django.db import OperationalError
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext
from oauth2_provider import models as oauth

from chatapp import jobs, live
from chatapp.accounts import two_factor
from chatapp.accounts.models import API_SCOPES, Scope, SecondFactor, Token, User, hash_of
from chatapp.audit.actions import record
from chatapp.lib import disk, locks
from chatapp.lib.digest import digest
from chatapp.lib.errors import Forbidden, Refused
from chatapp.lib.prepared import Prepared
from chatapp.lib.text import reveal, tidy
from chatapp.live import topics

MOST_TOKENS = 50
ACCESS_PREFIX = "sayso-access_"  # of the short-lived secrets that an OAuth client gets for a consent
LAST_USE_PRECISION = timedelta(minutes=2)
# Higher packages add what else acts for a person without a sign-in, and so goes with all their tokens: a Slack link.
ALSO_REVOKED: list[Callable[[User, User | None], None]] = []
ONLY_THE_GATEWAY = gettext_lazy(
    "This is an agent's token. Its scope “tools” opens only the gateway at /mcp, because an agent must never be able "
    "to approve. For the API, create a token on your account page."
)


@locks.policy()
def create_token(
    user: User, name: str = "sayso token", scopes: Collection[str] | None = None, life: timedelta | None = None
) -> str:
    """For the operator. Without scopes, the token can do all that this account can through the API."""
    if scopes is None:
        scopes = [scope for scope in API_SCOPES if scope != Scope.DECIDE or not user.is_service]
    factor = SecondFactor.objects.filter(user=user).values_list("pk", flat=True).first()
    return _issue(Token(user=user, name=name, factor_id=factor), scopes, life, None)


def create_agent(user: User, name: str, life: timedelta | None = None) -> str:
    """For the operator: a token with which a program calls tools through the gateway, and does nothing else."""
    return create_token(user, name, [Scope.TOOLS], life)


@locks.policy()
def create_own_token(user: User, name: str, scopes: Collection[str], life: timedelta | None) -> str:
    _check_may_create(user)
    factor = user.proven_factor_id if two_factor.is_proven(user) else None
    return _issue(Token(user=user, name=name, factor_id=factor), scopes, life, user)


@locks.policy()
def give_consent(user: User, client_id: str, name: str, address: str) -> None:
    """An agent stands for this person's consent to an OAuth client. Consenting again keeps it, with its calls."""
    agent = consent_of(user.pk, client_id)
    if agent and not agent.is_void:
        two_factor.check_proven(user)
        agent.name = _tidy_name(name)
        agent.save(update_fields=["name"])
    else:
        if agent:  # Its secrets would work again for the new one.
            revoke_token(agent, user)
        _check_may_create(user)
        agent = Token(user=user, name=name, client_id=client_id)
        _issue(agent, [Scope.TOOLS], None, user)  # Nobody learns this secret.
    record("token.consented", agent, user, user=user.pk, client=digest(client_id), address=digest(address))


def consent_of(user_id: int, client_id: str) -> Token | None:
    return _consents.first(user_id, client_id)


@Prepared
def _consents(user_id: int, client_id: str) -> QuerySet[Token]:
    return Token.objects.select_related("user").filter(user=user_id, client_id=client_id)


def _check_may_create(user: User) -> None:
    if user.is_service:
        raise Forbidden(_("A service account gets its tokens from the command “sayso token”."))
    two_factor.check_proven(user)
    if user.tokens.count() >= MOST_TOKENS:
        words = ngettext(
            "You can have at most %(most_tokens)s token. Revoke one first.",
            "You can have at most %(most_tokens)s tokens. Revoke one first.",
            MOST_TOKENS,
        )
        raise Refused(words % {"most_tokens": MOST_TOKENS})


def _issue(token: Token, scopes: Collection[str], life: timedelta | None, actor: User | None) -> str:
    _check_scopes(token.user, set(scopes))
    secret = f"sayso_{secrets.token_urlsafe(32)}"
    token.sha256, token.name = hash_of(secret), _tidy_name(token.name)
    token.scopes = [scope for scope in Scope.values if scope in scopes]
    token.expires_at = timezone.now() + life if life else None
    token.save()
    record("token.created", token, actor, user=token.user_id, scopes=token.scopes)
    return secret


def _check_scopes(user: User, scopes: set[str]) -> None:
    if not scopes or not scopes.issubset(Scope.values):
        raise Refused(_("Choose the scopes from: %(scopes)s.") % {"scopes": ", ".join(Scope.values)})
    if Scope.TOOLS in scopes and len(scopes) > 1:
        raise Refused(_("The scope “tools” combines with no other, because an agent must never be able to approve."))
    if Scope.DECIDE in scopes and user.is_service:
        raise Refused(_("A service account cannot vote, so its tokens cannot have the scope “decide”."))


def _tidy_name(name: str) -> str:
    return tidy(reveal(" ".join(name.split())), _("The name"), 60, required=True)


def agents_managed_by(user: User) -> QuerySet[Token]:
    """A person's own, and those of the service accounts that they own. An admin has every service account's."""
    services = User.objects.filter(is_service=True)
    if not user.is_admin:
        services = services.filter(owners__user=user)
    return Token.objects.select_related("user").filter(Q(user=user) | Q(user__in=services), scopes=[Scope.TOOLS])


@Prepared
def _token_with(sha256: str) -> QuerySet[Token]:
    return Token.objects.select_related("user").filter(sha256=sha256)


def bearer_of(secret: str) -> User | None:
    """The person whom this token acts as, if it still works."""
    return bearer_if_live(_token_with.first(hash_of(secret)))


def bearer_if_live(token: Token | None) -> User | None:
    if not token or token.is_void or token.is_expired:
        return None
    if _is_last_use_stale(token):
        try:
            Token.objects.filter(pk=token.pk).update(used_at=timezone.now())
        except OperationalError as error:
            if not disk.is_full(error):  # reading must work on a full disk
                raise
    token.user.api_token, token.user.proven_factor_id = token, token.factor_id
    return token.user


def _is_last_use_stale(token: Token) -> bool:
    """Pages show the minute for an agent and only the day for an API token, so most requests need no write."""
    if not token.used_at:
        return True
    if token.is_agent:
        return timezone.now() - token.used_at >= LAST_USE_PRECISION
    return token.used_at.date() != timezone.now().date()


def check_scope(user: User, *scopes: Scope) -> None:
    """Any one of them is enough."""
    if user.api_token and user.api_token.is_agent:
        raise Forbidden(ONLY_THE_GATEWAY)
    if user.api_token and not any(scope in user.api_token.scopes for scope in scopes):
        words = _("This token lacks the scope %(scope)s. Create one that has it, on your account page.")
        raise Forbidden(words % {"scope": _(" or ").join(f"“{scope}”" for scope in scopes)})


@locks.policy()
def revoke_token(token: Token, actor: User | None) -> None:
    record("token.revoked", token, actor, user=token.user_id)
    live.publish(topics.user(token.user_id), "account")  # which ends its event streams
    if token.is_agent:
        live.publish(topics.agent(token.pk), "revoked")
        jobs.enqueue("review_calls_of", token.user_id)  # which withdraws its calls
    if token.client_id:
        _forget_secrets_of(token)
    token.delete()


def _forget_secrets_of(consent: Token) -> None:
    """The toolkit ties them to the person and the client, so they would work again after a new consent."""
    for model in (oauth.Grant, oauth.RefreshToken, oauth.AccessToken):
        model.objects.filter(user=consent.user_id, application__client_id=consent.client_id).delete()
    # A client without consents is cleared out some days after this time. Until then it can ask again under its id.
    oauth.Application.objects.filter(client_id=consent.client_id).update(updated=timezone.now())


@locks.policy()
def revoke_tokens(user: User, actor: User | None) -> None:
    for token in user.tokens.all():
        revoke_token(token, actor)
    for revoke in ALSO_REVOKED:
        revoke(user, actor)
