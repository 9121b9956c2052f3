"""Who can decide which calls."""

from django.db.models import Exists, F, OuterRef, Q

from chatapp.accounts.models import User
from chatapp.approvals.models import Decision
from chatapp.conversations.models import Call, Requirement
from chatapp.conversations.models.calls import CallQuerySet


def _as_reviewer(user: User) -> Q:
    return Q(group__user=user) & (Q(self_approval=True) | ~Q(call__requester=user))


def to_decide(user: User) -> CallQuerySet:
    """Pending calls that this person's vote would bring closer to a decision."""
    unmet = Requirement.objects.filter(call=OuterRef("pk"), received__lt=F("approvals"))
    mine = unmet.filter(_as_reviewer(user) | Q(group_name="", call__requester=user)).exclude(voters=user)
    return Call.objects.filter(Exists(mine), state=Call.State.PENDING)


def to_settle(user: User) -> CallQuerySet:
    """Calls with an unknown outcome go to their reviewers, otherwise to their requester, otherwise to admins."""
    reviewed = Requirement.objects.filter(call=OuterRef("pk")).exclude(group=None)
    mine = Exists(reviewed.filter(_as_reviewer(user))) | (~Exists(reviewed) & Q(requester=user))
    unknown = Call.objects.filter(state=Call.State.UNKNOWN)
    return unknown.filter(mine) | unknown.stranded() if user.is_admin else unknown.filter(mine)


def waiting_for(user: User) -> CallQuerySet:
    return to_decide(user) | to_settle(user)


def requested_by(user: User) -> CallQuerySet:
    """One's own calls that still need someone."""
    return Call.objects.filter(
        requester=user, state__in=[Call.State.PENDING, Call.State.NEEDS_INPUT, Call.State.UNKNOWN]
    )


def decided(user: User) -> CallQuerySet:
    """Calls that needed a person and no longer need this one, newest first."""
    asked = Exists(Requirement.objects.filter(call=OuterRef("pk"))) | Q(settled=True)
    voted = Exists(Decision.objects.filter(call=OuterRef("pk"), user=user)) & ~Q(pk__in=to_decide(user))
    over = ~Q(state__in=[Call.State.PENDING, Call.State.UNKNOWN]) | (Q(state=Call.State.PENDING) & voted)
    return Call.objects.visible_to(user).filter(asked, over).order_by("-created_at")
