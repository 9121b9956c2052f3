"""Who speaks for an account. A person speaks for themselves, and a service account's owners speak for it.

A service account speaks for nobody, whatever groups it is in. Each function here asks that one question in another way.
"""

from django.db.models import BigIntegerField, Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce

from chatapp.accounts.models import User
from chatapp.lib.prepared import Remembered


def speaks_for(user: User, account: User | None) -> bool:
    if not account or not user.is_decider:
        return False
    if account.is_service:
        return account.owners_id in user.memberships.values()
    return user.pk == account.pk


def acts_for(user: User, account: User | None) -> bool:
    """For following a call and taking it back, which a service account may also do by itself."""
    return user == account or speaks_for(user, account)


def spoken_for_by(user: User) -> list[int]:
    """As ids and not as a subquery, so that a list of calls stays a walk along the requester's index."""
    return [user.pk, *_owned_by(user)] if user.is_decider else []


def acted_for_by(user: User) -> list[int]:
    return spoken_for_by(user) or [user.pk]


def speakers_of(account_id: int) -> QuerySet[User]:
    owners = User.groups.through.objects.filter(group__owned=account_id, group__owned__is_service=True)
    return User.objects.deciders().filter(Q(pk=account_id) | Q(pk__in=owners.values("user")))


def speaking_for_outer(field: str) -> Q:
    """For a subquery of active people, where `field` leads from the outer row to the account.

    It nests one level less than `speakers_of`, because SQLite's parser has a small stack.
    """
    is_owner = User.groups.through.objects.filter(user=OuterRef("pk"), group=OuterRef(OuterRef(f"{field}__owners")))
    return Q(pk=Coalesce(OuterRef(field), 0, output_field=BigIntegerField())) | Q(Exists(is_owner))


@Remembered
def _owned_by(user: User) -> QuerySet[User, int]:
    return User.objects.filter(is_service=True, owners__user=user).values_list("pk", flat=True)
