"""Who can decide which calls. Here `own` is `spoken_for_by(user)`: the accounts whose calls count as theirs."""

from uuid import UUID

from django.db.models import Exists, F, OuterRef, Q, QuerySet

from chatapp.accounts.models import User
from chatapp.accounts.owners import acted_for_by, spoken_for_by
from chatapp.calls.models import Call, Decision, Requirement
from chatapp.calls.models.queries import FEW, CallQuerySet
from chatapp.calls.models.requirements import HAS_REVIEWERS, asking, ways_to_ask
from chatapp.calls.runs import kept
from chatapp.lib.prepared import Prepared


def _is_no_own_call(own: list[int]) -> Q:
    return Q(self_approval=True) | ~Q(call__requester__in=own)


def _as_reviewer(user: User, own: list[int]) -> Q:
    return asking(user) & _is_no_own_call(own)


def _unmet(user: User) -> QuerySet[Requirement]:
    """Within one rule nobody counts twice."""
    counted = Requirement.objects.filter(call=OuterRef("call"), rule_key=OuterRef("rule_key"), voters=user)
    return Requirement.objects.filter(~Exists(counted), received__lt=F("approvals")).order_by()


def _needs_vote(user: User) -> Exists:
    own = spoken_for_by(user)
    mine = _as_reviewer(user, own) | Q(group_name="", call__requester__in=own)
    return Exists(_unmet(user).filter(mine, call=OuterRef("pk")))


def to_decide(user: User) -> CallQuerySet:
    """Pending calls that this person's vote would bring closer to a decision."""
    if not user.is_decider:
        return Call.objects.none()
    return Call.objects.filter(_needs_vote(user), state=Call.State.PENDING)


def to_settle(user: User) -> CallQuerySet:
    """Calls with an unknown outcome go to their reviewers, otherwise to their requester, otherwise to admins."""
    if not user.is_decider:
        return Call.objects.none()
    theirs = _own_to_settle(user, spoken_for_by(user))
    return theirs | Call.objects.stranded() if user.is_admin else theirs


def _own_to_settle(user: User, own: list[int]) -> CallQuerySet:
    reviewed = Requirement.objects.filter(HAS_REVIEWERS, call=OuterRef("pk"))
    mine = Exists(reviewed.filter(_as_reviewer(user, own))) | (~Exists(reviewed) & Q(requester__in=own))
    return Call.objects.filter(mine, state=Call.State.UNKNOWN)


def stuck() -> list[UUID]:
    """Waiting calls with a stage that has too few people, which only an admin can mend."""
    return list(dict.fromkeys(_stuck()))


@Prepared
def _stuck() -> QuerySet[Requirement, UUID]:
    return Requirement.objects.filter(is_stuck=True).order_by().values_list("call", flat=True)


def waiting_for(user: User) -> CallQuerySet:
    return to_decide(user) | to_settle(user)


def _to_attend(user: User, own: list[int]) -> CallQuerySet:
    """Unattended and kept calls whose server wants an answer or a sign-in. A waiting turn shows its own."""
    held_up = Call.objects.filter(requester__in=own, state__in=[Call.State.APPROVED, Call.State.NEEDS_INPUT])
    unattended = held_up.filter(~Q(requester=user, agent_id=None) | kept())
    this = Call.objects.filter(pk=OuterRef("pk"))
    return unattended.filter(Exists(this.unanswered()) | Exists(this.awaiting_sign_in()))


def some_waiting(user: User) -> list[UUID]:
    """The keys of `waiting_in_parts`, some twice, up to `FEW`. Other people's pending calls are not read.

    On PostgreSQL, the badge and a reviewer's lists still grow with the calls that wait for that person. They also grow
    with all requirements, for as long as the planner finds it cheaper to read that table whole.
    """
    if not (own := spoken_for_by(user)):
        return []
    return [pk for [pk] in _some_own(user, own) + (_some_stranded() if user.is_admin else [])][:FEW]


@Prepared
def _some_own(user: User, own: list[int]) -> QuerySet[Call, tuple[UUID]]:
    pending = Call.objects.filter(state=Call.State.PENDING).order_by()
    waiting = _unmet(user).filter(_is_no_own_call(own), Exists(pending.filter(pk=OuterRef("call"))), is_open=True)
    reviewed = [waiting.filter(way).values_list("call").distinct() for way in ways_to_ask(user)]
    asked = pending.filter(Exists(_unmet(user).filter(call=OuterRef("pk"), group_name="")), requester__in=own)
    others = [part.order_by().values_list("pk") for part in (_own_to_settle(user, own), _to_attend(user, own))]
    return asked.values_list("pk").union(*reviewed, *others, all=True)[:FEW]


@Prepared
def _some_stranded() -> QuerySet[Call, tuple[UUID]]:
    return Call.objects.stranded().order_by().values_list("pk")[:FEW]


def waiting_in_parts(user: User, some: list[UUID]) -> list[CallQuerySet]:
    """`waiting_for` and the calls to attend to, as lists that a database can each read in order."""
    if len(some) < FEW:
        return [Call.objects.filter(pk__in=some)]
    return [to_decide(user), to_settle(user), _to_attend(user, spoken_for_by(user))]


def requested_by(user: User) -> CallQuerySet:
    """One's own calls, and one's service accounts', that still need someone or wait to be sent."""
    states = [*Call.UNSENT, Call.State.NEEDS_INPUT, Call.State.UNKNOWN]
    return Call.objects.filter(requester__in=acted_for_by(user), state__in=states)


def decided_in_parts(user: User) -> list[CallQuerySet]:
    """Calls that needed a person and no longer need this one: those that are past waiting, and those that are not."""
    visible = Call.objects.listed_for(user).ever_asked()
    oldest = Call.objects.filter(state=Call.State.PENDING).values("created_at")[:1]
    voted = Decision.objects.filter(user=user, created_at__gte=oldest, call__state=Call.State.PENDING).values("call")
    return [
        visible.exclude(state=Call.State.PENDING).exclude(state=Call.State.UNKNOWN),
        visible.filter(~_needs_vote(user), pk__in=voted),
    ]
