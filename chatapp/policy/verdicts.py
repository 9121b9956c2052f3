"""The policy: a pure function from rules and the facts of a call to a verdict."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from chatapp.policy import conditions
from chatapp.policy.conditions import Facts
from chatapp.policy.models import Rule

Effect = Rule.Effect


@dataclass(frozen=True)
class Verdict:
    effect: str
    rules: list[Rule]  # the reason: every matching rule with that effect; none when the requester is asked by default
    doubts: list[str] = field(default_factory=list)  # a sentence for each condition that had no answer


def judge(rules: Iterable[Rule], *versions: Facts) -> Verdict:
    """Deny beats ask beats allow. With no rule, the requester is asked.

    A call has several versions if it was edited, or has names that its tool does not declare. It is allowed only by a
    rule that matches all of them, and must meet every ask or deny rule that matches any.
    """
    matching, doubts = [], []
    for rule in rules:
        answers = [_matches(rule, facts) for facts in versions]
        doubts += [doubt for _, doubt in answers if doubt]
        if (all if rule.effect == Effect.ALLOW else any)(matched for matched, _ in answers):
            matching.append(rule)
    for effect in (Effect.DENY, Effect.ASK, Effect.ALLOW):
        if reasons := [rule for rule in matching if rule.effect == effect]:
            return Verdict(effect, reasons, list(dict.fromkeys(doubts)))
    return Verdict(Effect.ASK, [], list(dict.fromkeys(doubts)))


def _matches(rule: Rule, facts: Facts) -> tuple[bool, str]:
    if not covers(rule, facts):
        return False, ""
    try:
        # No such rule can be saved. One that reached the database another way must not allow either.
        if rule.allows_by_agent_name:
            raise conditions.Unclear("an allow rule cannot test the name of an agent")
        return not rule.when or conditions.holds(rule.when, facts), ""
    except conditions.Unclear as why:
        # A restriction that cannot be checked applies, and an allowance does not.
        applies = rule.effect != Effect.ALLOW
        verb = "applies" if applies else "does not apply"
        return applies, f"The rule “{rule.name}” {verb}, because its condition could not be checked: {why}."


def covers(rule: Rule, facts: Facts) -> bool:
    """Whether the rule is about this server and tool, whatever its condition says."""
    if not covers_tool(rule, facts.tool):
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
