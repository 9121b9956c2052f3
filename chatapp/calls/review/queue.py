"""Who can decide which calls."""

from uuid import UUID

from django.db.models import Exists, F, OuterRef, Q, QuerySet

from chatapp.accounts.models import User
from chatapp.calls.models import Call, Decision, Requirement
from chatapp.calls.models.queries import FEW, CallQuerySet
from chatapp.lib.prepared import Prepared


def _as_reviewer(user: User) -> Q:
    return Q(group__user=user) & (Q(self_approval=True) | ~Q(call__requester=user))


def _unmet(user: User) -> QuerySet[Requirement]:
    voted = Requirement.voters.through.objects.filter(requirement=OuterRef("pk"), user=user)
    return Requirement.objects.filter(~Exists(voted), received__lt=F("approvals")).order_by()


def _needs_vote(user: User) -> Exists:
    mine = _as_reviewer(user) | Q(group_name="", call__requester=user)
    return Exists(_unmet(user).filter(mine, call=OuterRef("pk")))


def to_decide(user: User) -> CallQuerySet:
    """Pending calls that this person's vote would bring closer to a decision."""
    return Call.objects.filter(_needs_vote(user), state=Call.State.PENDING)


def to_settle(user: User) -> CallQuerySet:
    """Calls with an unknown outcome go to their reviewers, otherwise to their requester, otherwise to admins."""
    return _own_to_settle(user) | Call.objects.stranded() if user.is_admin else _own_to_settle(user)


def _own_to_settle(user: User) -> CallQuerySet:
    reviewed = Requirement.objects.filter(call=OuterRef("pk")).exclude(group=None)
    mine = Exists(reviewed.filter(_as_reviewer(user))) | (~Exists(reviewed) & Q(requester=user))
    return Call.objects.filter(mine, state=Call.State.UNKNOWN)


def waiting_for(user: User) -> CallQuerySet:
    return to_decide(user) | to_settle(user)


def some_waiting(user: User) -> list[UUID]:
    """The keys of `waiting_for`, some twice, up to `FEW`. Other people's pending calls are not read."""
    return [pk for [pk] in _some_own(user) + (_some_stranded() if user.is_admin else [])][:FEW]


@Prepared
def _some_own(user: User) -> QuerySet[Call, tuple[UUID]]:
    pending = Call.objects.filter(state=Call.State.PENDING).order_by()
    reviewed = _unmet(user).filter(_as_reviewer(user), Exists(pending.filter(pk=OuterRef("call"))), is_open=True)
    own = pending.filter(Exists(_unmet(user).filter(call=OuterRef("pk"), group_name="")), requester=user)
    others = reviewed.values_list("call").distinct(), _own_to_settle(user).order_by().values_list("pk")
    return own.values_list("pk").union(*others, all=True)[:FEW]


@Prepared
def _some_stranded() -> QuerySet[Call, tuple[UUID]]:
    return Call.objects.stranded().order_by().values_list("pk")[:FEW]


def waiting_in_parts(user: User, some: list[UUID]) -> list[CallQuerySet]:
    """`waiting_for`, as lists that a database can each read in order."""
    return [Call.objects.filter(pk__in=some)] if len(some) < FEW else [to_decide(user), to_settle(user)]


def requested_by(user: User) -> CallQuerySet:
    """One's own calls that still need someone, or wait to be sent."""
    return Call.objects.filter(requester=user, state__in=[*Call.UNSENT, Call.State.NEEDS_INPUT, Call.State.UNKNOWN])


def decided_in_parts(user: User) -> list[CallQuerySet]:
    """Calls that needed a person and no longer need this one: those that are past waiting, and those that are not."""
    visible = Call.objects.listed_for(user).ever_asked()
    oldest = Call.objects.filter(state=Call.State.PENDING).values("created_at")[:1]
    voted = Decision.objects.filter(user=user, created_at__gte=oldest, call__state=Call.State.PENDING).values("call")
    return [
        visible.exclude(state=Call.State.PENDING).exclude(state=Call.State.UNKNOWN),
        visible.filter(~_needs_vote(user), pk__in=voted),
    ]
