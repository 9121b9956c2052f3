"""The warnings about a rule that depend on who is in its groups, and on who has a manager."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import combinations, islice

from django.utils.text import get_text_list
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from chatapp.accounts.models import User
from chatapp.policy import reviewers
from chatapp.policy.models import Rule, Stage, about_stage
from chatapp.policy.warnings.overlaps import Reach
from chatapp.servers.models import Tool

MOST_NAMED = 3  # people in one warning, and other rules in the warnings of one rule


class People:
    """Read at once, and only as far as these rules need it."""

    def __init__(self, rules: Collection[Rule]) -> None:
        stages = [stage for rule in rules for stage in rule.stages]
        self._members: dict[int | None, set[str]] = defaultdict(set)
        if group_ids := {group.pk for stage in stages for group in stage.groups}:
            members = User.objects.deciders().filter(groups__in=group_ids)
            for group_id, name in members.values_list("groups", "username"):
                self._members[group_id].add(name)
        self._managers: set[str] = set()
        self.without_a_manager: list[str] = []
        if any(stage.manager for stage in stages):
            self._managers = set(reviewers.managers().values_list("username", flat=True))
            self.without_a_manager = list(reviewers.without_a_manager().values_list("username", flat=True))

    def asked_by(self, stage: Stage) -> set[str]:
        """For some call, at some time."""
        first = self._managers if stage.manager else self._members[stage.reviewers_id]
        return first | self.escalated_to(stage)

    def escalated_to(self, stage: Stage) -> set[str]:
        return self._members[stage.escalate_to_id]


def stage_flaws(rule: Rule, people: People) -> list[str]:
    found, pools = [], {}
    for number, stage in enumerate(rule.stages, 1):
        pool = people.asked_by(stage)
        if len(pool) >= stage.approvals:
            pools[number] = pool
        elif stage.groups:
            words = _too_few(stage, len(pool))
            found.append(about_stage(number, words) if rule.has_stages else words)
        if stage.manager and not stage.escalate_to and people.without_a_manager:
            found.append(about_stage(number, _no_manager(people.without_a_manager)))
    return found + (_too_few_together(rule.stages, pools) or _too_few_without_a_manager(rule.stages, pools, people))


def _too_few(stage: Stage, people: int) -> str:
    words = ngettext(
        "%(name)s has too few people to approve these calls: %(people)s of %(approvals)s.",
        "%(name)s have too few people to approve these calls: %(people)s of %(approvals)s.",
        len(stage.groups),
    )
    name = _(" and ").join(group.name for group in stage.groups)
    return words % {"name": name, "people": people, "approvals": stage.approvals}


def _no_manager(names: list[str]) -> str:
    words = ngettext(
        "%(names)s has no manager who can decide, so their calls would be stuck. Give it a group to escalate to.",
        "%(names)s have no manager who can decide, so their calls would be stuck. Give it a group to escalate to.",
        len(names),
    )
    return words % {"names": _some_of(names, _("and"))}


def _too_few_together(stages: list[Stage], pools: dict[int, set[str]]) -> list[str]:
    """Each stage can get its own people exactly if every choice of stages has enough between them (Hall's theorem)."""
    needed_in_all = sum(stage.approvals for stage in stages)
    scarce = [number for number, pool in pools.items() if len(pool) < needed_in_all]
    for size in range(2, len(scarce) + 1):
        for numbers in combinations(scarce, size):
            people = len(set().union(*(pools[number] for number in numbers)))
            needed = sum(stages[number - 1].approvals for number in numbers)
            if people < needed:
                words = _(
                    "Stages %(numbers)s need %(needed)s different people, since nobody counts twice, "
                    "and have only %(people)s."
                )
                listed = get_text_list(list(map(str, numbers)), _("and"))
                return [words % {"numbers": listed, "needed": needed, "people": people}]
    return []


def _too_few_without_a_manager(stages: list[Stage], pools: dict[int, set[str]], people: People) -> list[str]:
    """For such a requester, a manager's stage has only the group that it escalates to."""
    if not people.without_a_manager:
        return []
    left = {
        number: people.escalated_to(stage)
        for number, stage in enumerate(stages, 1)
        if stage.escalate_to and stage.manager
    }
    words = _("%(flaw)s This holds for those who have no manager: %(names)s.")
    names = _some_of(people.without_a_manager, _("and"))
    return [words % {"flaw": flaw, "names": names} for flaw in _too_few_together(stages, pools | left)]


@dataclass(frozen=True)
class _Asked:
    """The people of a stage for which one vote is enough, and the rules that have no other stage."""

    people: set[str]
    rules: list[Reach]


class LoneApprovers:
    """Separate rules ask at the same time, and one vote counts for each of them that asks the voter."""

    def __init__(self, rules: Collection[Rule], people: People) -> None:
        self._people = people
        self._asked: dict[tuple[object, ...], _Asked] = {}
        for rule in filter(_needs_one_vote, rules):
            [stage] = rule.stages
            if stage.terms not in self._asked:
                self._asked[stage.terms] = _Asked(people.asked_by(stage), [])
            self._asked[stage.terms].rules.append(Reach(rule))

    def warnings(self, rule: Rule, tools: list[Tool]) -> list[str]:
        """`tools` are those that the rule is known to cover."""
        if not _needs_one_vote(rule):
            return []
        words = _(
            "%(names)s could meet both this rule and “%(other)s” alone, with one approval. "
            "To need different people, make them the stages of one rule."
        )
        return [
            words % {"names": _some_of(names, _("or")), "other": other.name}
            for other, names in islice(self._met_together(rule, tools), MOST_NAMED)
        ]

    def _met_together(self, rule: Rule, tools: list[Tool]) -> Iterator[tuple[Rule, set[str]]]:
        [stage] = rule.stages
        reach, own = Reach(rule), self._people.asked_by(stage)
        for asked in self._asked.values():
            if asked.rules[0].rule.stages[0].reviewers_id == stage.reviewers_id or own.isdisjoint(asked.people):
                continue
            for other in reach.overlapping(asked.rules, tools):
                yield other, own & asked.people


def _needs_one_vote(rule: Rule) -> bool:
    return rule.enabled and rule.effect == Rule.Effect.ASK and [stage.approvals for stage in rule.stages] == [1]


def _some_of(names: Collection[str], conjunction: str) -> str:
    shown = sorted(names)
    if len(shown) > MOST_NAMED + 1:
        rest = len(shown) - MOST_NAMED
        shown[MOST_NAMED:] = [ngettext("%(count)s other", "%(count)s others", rest) % {"count": rest}]
    return get_text_list(list(shown), conjunction)
