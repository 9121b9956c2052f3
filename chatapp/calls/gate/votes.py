"""Which approvals count. They are counted afresh at each ruling, until the call is sent."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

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
    voters: dict[int, str] = field(default_factory=dict)  # the names of those whose approval counts, by id


@dataclass
class Count:
    needs: list[Need] = field(default_factory=list)
    discounts: dict[Decision, str] = field(default_factory=dict)  # for each approval, why it counts for nothing, or ""


@dataclass(frozen=True)
class Tally:
    """How many approvals a call has and needs, as people count them."""

    whom: str  # empty for the requester
    needed: int
    missing: int

    @property
    def given(self) -> int:
        return self.needed - self.missing


def may_vote(call: Call, user: User) -> list[Requirement]:
    """The requirements that this person can speak to."""
    group_ids = set(user.memberships.values())
    return [need for need in call.stored_requirements if need.admits(user, group_ids, call.requester)]


def may_add(call: Call, user: User) -> list[Requirement]:
    """Those of them that this person's approval would count towards now."""
    return open_to(user, may_vote(call, user), voters_by_rule(call))


def voters_by_rule(call: Call) -> dict[str, set[int]]:
    """The ids of those whose approval counts, in any stage, by `rule_key`."""
    voters = call.counted_voters
    found: dict[str, set[int]] = defaultdict(set)
    for need in call.stored_requirements:
        found[need.rule_key] |= voters[need.pk]
    return found


def open_to(user: User, needs: list[Requirement], counted: dict[str, set[int]]) -> list[Requirement]:
    """Within one rule nobody counts twice, and only the stage that it has come to takes votes."""
    return [need for need in needs if user.pk not in counted[need.rule_key] and not (need.stage and need.is_met)]


def has_approved(call: Call, user: User) -> bool:
    return any(user.pk in voters for voters in call.counted_voters.values())


def totals_shown_to(call: Call, user: User) -> list[Requirement]:
    """A total of other people's calls is only for those who review under its rule."""
    needs = [need for need in call.stored_requirements if need.totals]
    if not needs or call.state != Call.State.PENDING:
        return []
    mine = may_vote(call, user)
    return [need for need in needs if need.totals["per"] == REQUESTER or (need.group_name and need in mine)]


def count(call: Call, required: list[Requirement]) -> Count:
    """The votes are taken in the order in which they were cast."""
    result = Count([Need(requirement) for requirement in required])
    by_rule: dict[str, list[Need]] = defaultdict(list)
    for need in result.needs:
        by_rule[need.requirement.rule_key].append(need)
    for vote in _approvals(call, call.revision):
        groups = _unbroken_memberships(vote)
        result.discounts[vote] = _most_telling(_add(vote, stages, groups) for stages in by_rule.values())
    for need in result.needs:
        need.requirement.received = len(need.voters)
    return result


def _add(vote: Decision, stages: list[Need], groups: set[int]) -> str:
    """Count a vote towards the first of a rule's stages that is not met, or say why not. The last takes any surplus."""
    at = next((at for at, need in enumerate(stages) if len(need.voters) < need.requirement.approvals), len(stages) - 1)
    if any(vote.user_id in need.voters for need in stages[:at]):
        return Discount.NOT_ASKED
    if not (reason := _why_not(vote, stages[at].requirement, groups)):
        assert vote.user_id
        stages[at].voters[vote.user_id] = vote.username
    elif reason == Discount.NOT_ASKED and any(_is_for(vote, need.requirement) for need in stages[at + 1 :]):
        return Discount.TOO_EARLY
    return reason


def _is_for(vote: Decision, need: Requirement) -> bool:
    """Whether it was meant for this later stage. An editor's may be: their edit has just sent the call back."""
    return vote.is_edit or (vote.as_manager and need.asks_manager) or need.group_id in vote.group_ids


def _most_telling(reasons: Iterable[str]) -> str:
    """Of several reasons, the one that says most about this voter comes first among the choices."""
    return min(reasons, key=["", *Discount.values].index)


def tally_by_group(requirements: Iterable[Requirement]) -> list[Tally]:
    """One vote counts for every rule that names the voter's group, so rules of one group do not add up.

    Of a rule's stages, it has only the one that waits.
    """
    grouped: dict[str, list[Requirement]] = defaultdict(list)
    for need in requirements:
        if not need.stage or (need.is_reached and not need.is_met):
            grouped[need.whom].append(need)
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
    if not vote.user or not vote.user.is_decider or vote.user.was_shut_out(since=vote.created_at):
        return Discount.SHUT_OUT
    if not need.group_name:
        if not vote.as_requester:
            return Discount.NOT_ASKED
        if vote.user_id != need.call.requester_id and need.call.owners_id not in groups:
            return Discount.LEFT_GROUP
    elif not need.self_approval and _has_spoken_for_requester(vote, need.call):
        return Discount.OWN_CALL
    elif reason := _why_no_reviewer(vote, need, groups):
        return reason
    if need.rule_key == need.CONFIRMATION and need.call.confirm_after and vote.created_at < need.call.confirm_after:
        return Discount.NOT_ASKED
    if need.require_note and not vote.reason:
        return Discount.NO_NOTE
    if vote.is_edit and need.call.preview and need.call.preview.is_unseen:
        return Discount.BEFORE_PREVIEW
    return ""


def _why_no_reviewer(vote: Decision, need: Requirement, groups: set[int]) -> str:
    asked = [need.group_id]
    if need.escalated_at and need.escalated_at <= vote.created_at:  # or time would approve, by a vote for another rule
        asked.append(need.added_group_id)
    reasons = ["" if pk in groups else Discount.LEFT_GROUP for pk in asked if pk in vote.group_ids]
    if need.asks_manager and vote.as_manager:
        since = need.call.requester and need.call.requester.manager_since
        has_stayed = vote.user_id == need.manager_id and (not since or since <= vote.created_at)
        reasons.append("" if has_stayed else Discount.NOT_MANAGER)
    return _most_telling([*reasons, Discount.NOT_ASKED])


def _has_spoken_for_requester(vote: Decision, call: Call) -> bool:
    """When they voted, when it was last counted, or now. A service account's owners can change in between."""
    assert vote.user
    return vote.as_requester or vote.discount == Discount.OWN_CALL or speaks_for(vote.user, call.requester)


@Prepared
def _approvals(call: Call, revision: int) -> QuerySet[Decision]:
    return Decision.objects.filter(call=call, revision=revision, approve=True).select_related("user")
