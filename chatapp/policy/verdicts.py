"""The policy: a pure function from rules and the facts of a call to a verdict."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

from chatapp.policy import conditions
from chatapp.policy.errors import Unclear
from chatapp.policy.facts import Facts
from chatapp.policy.models import Rule

Effect = Rule.Effect


@dataclass(frozen=True)
class Finding:
    """What one rule that covers the call's server and tool makes of it."""

    rule: Rule
    applies: bool
    doubts: list[str] = field(default_factory=list)  # a clause for each way in which its condition had no answer
    displaced_by: Rule | None = None  # for a fallback

    @property
    def sentences(self) -> list[str]:
        verb = "applies" if self.applies else "does not apply"
        opening = f"The rule “{self.rule.name}” {verb}, because its condition could not be checked"
        return [f"{opening}: {why}." for why in self.doubts]


@dataclass(frozen=True)
class Verdict:
    effect: str
    rules: list[Rule]  # the reason: every matching rule with that effect; none when the requester is asked by default
    findings: list[Finding]

    @property
    def doubts(self) -> list[str]:
        """A sentence for each condition that had no answer."""
        return [sentence for each in self.findings for sentence in each.sentences]


def judge(rules: Iterable[Rule], *versions: Facts) -> Verdict:
    """Deny beats ask beats allow. With no rule, the requester is asked.

    A call has several versions if it was edited, or has names that its tool does not declare. It is allowed only by a
    rule that matches all of them, and must meet every ask or deny rule that matches any.
    """
    case = _Case([rule for rule in rules if covers(rule, versions[0])], versions)
    findings = list(map(case.find, case.rules))
    for effect in (Effect.DENY, Effect.ASK, Effect.ALLOW):
        if reasons := [each.rule for each in findings if each.applies and each.rule.effect == effect]:
            return Verdict(effect, reasons, findings)
    return Verdict(Effect.ASK, [], findings)


class _Case:
    """Each version is read as of when the call was proposed, and as of now. No condition is evaluated twice."""

    def __init__(self, rules: list[Rule], versions: Sequence[Facts]) -> None:
        self.rules, self._versions = rules, versions
        self._answers: dict[tuple[int, int, bool], bool | Unclear] = {}

    def find(self, rule: Rule) -> Finding:
        readings = self._readings(rule)
        if rule.fallback:
            displacing = [self._first_true(*reading) for reading in readings]
            if all(displacing):
                return Finding(rule, False, displaced_by=displacing[0])
        answers = [self._answer(rule, *reading) for reading in readings]
        doubts = list(dict.fromkeys(str(answer) for answer in answers if isinstance(answer, Unclear)))
        # A restriction that cannot be checked applies, and an allowance does not.
        if rule.effect == Effect.ALLOW:
            return Finding(rule, all(answer is True for answer in answers), doubts)
        return Finding(rule, any(answer is not False for answer in answers), doubts)

    def _readings(self, rule: Rule) -> list[tuple[int, bool]]:
        """A denial is for good, so it must not hit a call that only waits through the hours that a rule forbids."""
        facts = self._versions[0]
        moments = [False]
        if facts.later and (facts.is_sending or rule.effect != Effect.DENY):
            moments.append(True)
        return [(version, is_later) for version in range(len(self._versions)) for is_later in moments]

    def _first_true(self, version: int, is_later: bool) -> Rule | None:
        ordinary = (rule for rule in self.rules if rule.displaces_fallbacks)
        return next((rule for rule in ordinary if self._answer(rule, version, is_later) is True), None)

    def _answer(self, rule: Rule, version: int, is_later: bool) -> bool | Unclear:
        is_later = is_later and "now" in rule.when
        key, facts = (id(rule), version, is_later), self._versions[version]
        if key not in self._answers:
            if is_later and facts.later:
                facts = replace(facts, now=facts.later)
            self._answers[key] = _evaluate(rule, facts)
        return self._answers[key]


def _evaluate(rule: Rule, facts: Facts) -> bool | Unclear:
    try:
        # No such rule can be saved. One that reached the database another way must not allow either.
        if rule.allows_by_agent_name:
            return Unclear("an allow rule cannot test the name of an agent")
        return not rule.when or conditions.holds(rule.when, facts, rule.scope)
    except Unclear as why:
        return why


def groups_asked(rules: Iterable[Rule]) -> list[str]:
    """With the requester's manager, and without those who are asked only on escalation. Stages keep their order."""
    paths = sorted([stage.whom for stage in rule.stages] for rule in rules)
    return list(dict.fromkeys(whom for path in paths for whom in path))


def sure_to_apply(rules: list[Rule], answer: Callable[[str], bool | None]) -> list[Rule]:
    """Of the rules that cover a tool, for a call that is not known yet. `answer` is None for a condition left open."""
    answers = [(rule, not rule.when or answer(rule.when)) for rule in rules]
    may_be_displaced = any(rule.displaces_fallbacks and holds is not False for rule, holds in answers)
    return [rule for rule, holds in answers if holds and not (rule.fallback and may_be_displaced)]


def covers(rule: Rule, facts: Facts) -> bool:
    """Whether the rule is on, and is about this server and tool, whatever its condition says."""
    if not rule.enabled or not covers_tool(rule, facts.tool):
        return False
    if rule.effect == Effect.ALLOW or rule.owner_id:
        return rule.server_id is not None and rule.server_id == facts.server_id
    # Restrictions follow the address, so adding a governed server again under another label changes nothing.
    return rule.holds_at(facts.endpoints)


def covers_tool(rule: Rule, tool: str) -> bool:
    if rule.effect == Effect.ALLOW:
        return fnmatchcase(tool, rule.tool)
    # A slip of letter case must not let a call past a restriction.
    return fnmatchcase(tool.lower(), rule.tool.lower())
