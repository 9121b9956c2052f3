"""Which approvals count. They are counted afresh at each ruling, until the call is sent."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime

from django.db.models import QuerySet

from chatapp.accounts.models import User
from chatapp.accounts.owners import speaks_for
from chatapp.calls.models import Call, Decision, Requirement
from chatapp.lib.prepared import Prepared
from chatapp.policy.totals import REQUESTER

Discount = Decision.Discount


@dataclass
class Need:
    requirement: Requirement
    voters: set[int] = field(default_factory=set)  # whose approval counts towards it


@dataclass
class Count:
    needs: list[Need] = field(default_factory=list)
    discounts: dict[Decision, str] = field(default_factory=dict)  # for each approval, why it counts for nothing, or ""


@dataclass(frozen=True)
class Tally:
    """How many approvals a call has and needs, as people count them."""

    group_name: str  # empty for the requester
    needed: int
    missing: int

    @property
    def given(self) -> int:
        return self.needed - self.missing


def may_vote(call: Call, user: User) -> list[Requirement]:
    """The requirements that this person can speak to."""
    group_ids = set(user.memberships.values())
    return [need for need in call.stored_requirements if need.admits(user, group_ids, call.requester)]


def totals_shown_to(call: Call, user: User) -> list[Requirement]:
    """A total of other people's calls is only for those who review under its rule."""
    needs = [need for need in call.stored_requirements if need.totals]
    if not needs or call.state != Call.State.PENDING:
        return []
    mine = may_vote(call, user)
    return [need for need in needs if need.totals["per"] == REQUESTER or (need.group_id and need in mine)]


def count(call: Call, required: list[Requirement]) -> Count:
    result = Count([Need(requirement) for requirement in required])
    for vote in _approvals(call, call.revision):
        groups = _unbroken_memberships(vote)
        reasons = []
        for need in result.needs:
            reasons.append(_why_not(vote, need.requirement, groups))
            if vote.user_id and not reasons[-1]:
                need.voters.add(vote.user_id)
        # Of several reasons, the one that says most about this voter comes first among the choices.
        result.discounts[vote] = min(reasons, key=["", *Discount.values].index)
    for need in result.needs:
        need.requirement.received = len(need.voters)
    return result


def tally_by_group(requirements: Iterable[Requirement]) -> list[Tally]:
    """One vote counts for every rule that names the voter's group, so rules of one group do not add up."""
    grouped: dict[str, list[Requirement]] = defaultdict(list)
    for need in requirements:
        grouped[need.group_name].append(need)
    return [
        Tally(name, max(need.approvals for need in needs), max(0, *(need.approvals - need.received for need in needs)))
        for name, needs in grouped.items()
    ]


def memberships_of(user: User, group_ids: list[int]) -> list[int]:
    """Joining a group makes a new row, so these ids show later whether the person has left in between."""
    return [pk for pk, group_id in user.memberships.items() if group_id in group_ids] if group_ids else []


def _unbroken_memberships(vote: Decision) -> set[int]:
    """The groups for which the voter spoke, and which they have not left since."""
    if not vote.user or not vote.membership_ids:
        return set()
    return {group_id for pk, group_id in vote.user.memberships.items() if pk in vote.membership_ids}


def _why_not(vote: Decision, need: Requirement, groups: set[int]) -> str:
    """The voter must have been eligible when they voted, and at every moment since."""
    if not vote.user or vote.user.is_service or was_shut_out(vote.user, since=vote.created_at):
        return Discount.SHUT_OUT
    if not need.group_name:
        if not vote.as_requester:
            return Discount.NOT_ASKED
        if vote.user_id != need.call.requester_id and need.call.owners_id not in groups:
            return Discount.LEFT_GROUP
    elif not need.self_approval and _has_spoken_for_requester(vote, need.call):
        return Discount.OWN_CALL
    elif need.group_id not in vote.group_ids:
        return Discount.NOT_ASKED
    elif need.group_id not in groups:
        return Discount.LEFT_GROUP
    if need.rule_key == need.CONFIRMATION and need.call.confirm_after and vote.created_at < need.call.confirm_after:
        return Discount.NOT_ASKED
    if need.require_note and not vote.reason:
        return Discount.NO_NOTE
    if vote.is_edit and need.call.preview and need.call.preview.is_unseen:
        return Discount.BEFORE_PREVIEW
    return ""


def _has_spoken_for_requester(vote: Decision, call: Call) -> bool:
    """When they voted, when it was last counted, or now. A service account's owners can change in between."""
    assert vote.user
    return vote.as_requester or vote.discount == Discount.OWN_CALL or speaks_for(vote.user, call.requester)


def was_shut_out(user: User, since: datetime) -> bool:
    return not user.is_active or (user.shut_out_at is not None and user.shut_out_at >= since)


@Prepared
def _approvals(call: Call, revision: int) -> QuerySet[Decision]:
    return Decision.objects.filter(call=call, revision=revision, approve=True).select_related("user")
