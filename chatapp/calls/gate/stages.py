"""Rules that ask people in order. Each stage is a requirement, which asks nobody until the one before it is met."""

from dataclasses import dataclass

from django.db.models import QuerySet
from django.utils import timezone

from chatapp.accounts.models import User
from chatapp.accounts.owners import speakers_of, speaks_for
from chatapp.calls.gate.votes import Count, Need
from chatapp.calls.models import Requirement
from chatapp.lib.prepared import Prepared
from chatapp.policy.models import Rule, Stage


@dataclass
class Path:
    """A rule's stages for one call."""

    rule: Rule
    required: list[Requirement]

    def fill(self) -> None:
        """Before the votes are counted: as if every stage were reached, with the times that the call has stored."""
        for number, (requirement, stage) in enumerate(zip(self.required, self.rule.stages, strict=True), 1):
            requirement.stage, requirement.revision = number, requirement.call.revision
            _name_people(requirement, stage)
            _keep_times(requirement, stage)

    def advance(self, count: Count) -> None:
        """After they are counted. An escalation asks more people from now on, and makes no earlier vote count."""
        needs = [need for need in count.needs if need.requirement.rule_key == self.rule.key]
        counted: set[int] = set()
        is_reached = True
        for need, stage in zip(needs, self.rule.stages, strict=True):
            requirement = need.requirement
            if is_reached:
                _reach(need, stage, counted)
            else:
                requirement.group = requirement.manager = requirement.added_group = None
                requirement.reached_at = requirement.escalated_at = None
            counted |= set(need.voters)
            is_reached = is_reached and requirement.is_met


def _name_people(requirement: Requirement, stage: Stage) -> None:
    requester = requirement.call.requester
    assert requester
    requirement.approvals, requirement.asks_manager = stage.approvals, stage.manager
    requirement.added_name = stage.escalate_to.name if stage.escalate_to else ""
    if stage.reviewers:
        requirement.group, requirement.group_name = stage.reviewers, stage.reviewers.name
        return
    requirement.group_name = Requirement.MANAGER
    if requester.manager_id and (manager := _decider.first(requester.manager_id)):
        requirement.manager, requirement.manager_name = manager, manager.username


def _keep_times(requirement: Requirement, stage: Stage) -> None:
    """They outlast a change to the rule, and not a new revision of the call."""
    for stored in requirement.call.stored_requirements:
        if stored.place == requirement.place:
            requirement.reached_at = stored.reached_at
            if stored.added_group_id and stored.added_group_id == stage.escalate_to_id:
                requirement.added_group, requirement.escalated_at = stage.escalate_to, stored.escalated_at


def _reach(need: Need, stage: Stage, counted: set[int]) -> None:
    requirement, now = need.requirement, timezone.now()
    requirement.reached_at = requirement.reached_at or now
    requirement.approvers = list(need.voters.values())
    if requirement.is_met:
        return
    requirement.is_stuck = is_short_of_people(requirement, counted)
    if not stage.escalate_to or requirement.escalated_at:
        return
    due_at = requirement.reached_at + stage.escalate_after if stage.escalate_after else None
    if requirement.is_stuck or (due_at and due_at <= now):
        requirement.added_group, requirement.escalated_at = stage.escalate_to, now
        requirement.is_stuck = is_short_of_people(requirement, counted)
    else:
        requirement.escalates_at = due_at


def is_short_of_people(requirement: Requirement, counted: set[int]) -> bool:
    """`counted` are those who approved an earlier stage."""
    requester, manager = requirement.call.requester, requirement.manager
    assert requester
    but = 0 if requirement.self_approval else requester.pk
    people = set(_members(requirement.group_ids, but)) if requirement.group_ids else set()
    if manager and (requirement.self_approval or not speaks_for(manager, requester)):
        people.add(manager.pk)
    return len(people - counted) < requirement.approvals


def why_stuck(requirement: Requirement) -> str:
    requester = requirement.call.requester
    assert requester
    causes = []
    if not requirement.asks_manager:
        causes.append(f"{requirement.group_name} has too few people who may approve it")
    elif not requester.manager_id:
        causes.append(f"{requester} has no manager")
    elif not requirement.manager:
        causes.append(f"the manager of {requester} is shut out, or can no longer approve calls")
    elif speaks_for(requirement.manager, requester) and not requirement.self_approval:
        causes.append(f"the manager of {requester} is one of its owners")
    else:
        causes.append(f"the manager of {requester} has approved an earlier stage, and cannot count twice")
    if requirement.escalated_at:
        causes.append(f"{requirement.added_name} has too few people who may stand in")
    return f"Nobody can decide it: {', and '.join(causes)}."


@Prepared
def _decider(pk: int) -> QuerySet[User]:
    return User.objects.deciders().filter(pk=pk)


@Prepared
def _members(group_ids: list[int], but: int) -> QuerySet[User, int]:
    """Without those who speak for the account `but`."""
    members = User.objects.deciders().filter(groups__in=group_ids).exclude(pk__in=speakers_of(but))
    return members.values_list("pk", flat=True)
