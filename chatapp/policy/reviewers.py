"""The people whom any rule can ask."""

from django.db.models import Exists, Q, QuerySet

from chatapp.accounts.models import User
from chatapp.policy.models import Rule, Stage


def all_reviewers() -> QuerySet[User]:
    """The members of each group that a rule names, and the managers, if a rule asks them."""
    in_a_group = (
        Q(groups__in=Rule.objects.values("reviewers"))
        | Q(groups__in=Stage.objects.values("reviewers"))
        | Q(groups__in=Stage.objects.values("escalate_to"))
    )
    as_manager = Q(Exists(Stage.objects.filter(manager=True)), pk__in=_manager_ids())
    return User.objects.deciders().filter(in_a_group | as_manager).distinct()


def managers() -> QuerySet[User]:
    """Those who can decide for someone who can make calls."""
    return User.objects.deciders().filter(pk__in=_manager_ids())


def without_a_manager() -> QuerySet[User]:
    """The accounts that can make calls, and have no manager who can decide them."""
    return _requesters().exclude(manager__in=User.objects.deciders())


def _requesters() -> QuerySet[User]:
    return User.objects.filter(is_active=True, is_auditor=False)


def _manager_ids() -> QuerySet[User, int]:
    return _requesters().values_list("manager", flat=True)
