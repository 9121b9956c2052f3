"""Who speaks for an account. A person speaks for themselves, and a service account's owners speak for it.

A service account speaks for nobody, whatever groups it is in. Each function here asks that one question in another way.
"""

from django.db.models import OuterRef, Q, QuerySet

from chatapp.accounts.models import User
from chatapp.lib.prepared import Remembered


def speaks_for(user: User, account: User | None) -> bool:
    if not account or not user.is_active_person:
        return False
    if account.is_service:
        return account.owners_id in user.memberships.values()
    return user.pk == account.pk


def acts_for(user: User, account: User | None) -> bool:
    """For following a call and taking it back, which a service account may also do by itself."""
    return user == account or speaks_for(user, account)


def spoken_for_by(user: User) -> list[int]:
    """As ids and not as a subquery, so that a list of calls stays a walk along the requester's index."""
    return [user.pk, *_owned_by(user)] if user.is_active_person else []


def acted_for_by(user: User) -> list[int]:
    return spoken_for_by(user) or [user.pk]


def speakers_of(account: int | OuterRef) -> QuerySet[User]:
    """Given the account's id, or a reference to it in an outer query."""
    from_inside = OuterRef(account) if isinstance(account, OuterRef) else account  # type: ignore[arg-type]
    owners = User.groups.through.objects.filter(group__owned=from_inside, group__owned__is_service=True)
    return User.objects.active_people().filter(Q(pk=account) | Q(pk__in=owners.values("user")))


@Remembered
def _owned_by(user: User) -> QuerySet[User, int]:
    return User.objects.filter(is_service=True, owners__user=user).values_list("pk", flat=True)
