"""Everyone's tokens, agents and grants, which admins and auditors read and admins revoke."""

from datetime import datetime

from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from chatapp.accounts import tokens
from chatapp.accounts.models import Scope, Token, User
from chatapp.calls.models import Call, Grant
from chatapp.calls.review.search_words import in_any_case
from chatapp.lib.errors import Forbidden

IS_AGENT = Q(scopes=[Scope.TOOLS])


def all_tokens(reader: User) -> QuerySet[Token]:
    """Agents too."""
    _check_oversees(reader)
    return Token.objects.select_related("user")


def all_grants(reader: User) -> QuerySet[Grant]:
    _check_oversees(reader)
    return Grant.objects.select_related("tool__server", "agent__user", "user")


def _check_oversees(reader: User) -> None:
    if not reader.oversees:
        raise Forbidden(_("Only an admin or an auditor can see everyone's tokens, agents and grants."))


def tokens_revocable_by(user: User) -> QuerySet[Token]:
    if user.is_admin:
        return all_tokens(user)
    return Token.objects.filter(Q(user=user) | Q(pk__in=tokens.agents_managed_by(user)))


def grants_revocable_by(user: User) -> QuerySet[Grant]:
    return all_grants(user) if user.is_admin else Grant.objects.managed_by(user)


def people_like(text: str) -> QuerySet[User]:
    return User.objects.filter(in_any_case(text).in_field("username"))


def grants_of(grants: QuerySet[Grant], people: QuerySet[User]) -> QuerySet[Grant]:
    """A grant to a service account's agent belongs both to that account and to the owner who gave it."""
    return grants.filter(Q(user__in=people) | Q(agent__user__in=people))


def last_use(grant: Grant) -> datetime | None:
    """When a call that rested on it was last sent."""
    sent = Call.objects.filter(
        requester=grant.requester,
        endpoint=grant.tool.server.endpoint,
        tool=grant.tool.name,
        started_at__gte=grant.created_at,
        basis__grant=grant.pk,
    )
    return sent.order_by("-started_at").values_list("started_at", flat=True).first()
