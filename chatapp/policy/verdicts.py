"""The policy: a pure function from rules and the facts of a call to a verdict."""

from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase

from chatapp.policy.models import Rule


@dataclass(frozen=True)
class Facts:
    server_id: int
    endpoint: str
    tool: str


@dataclass(frozen=True)
class Verdict:
    effect: str
    rules: list[Rule]  # the reason: every matching rule with that effect; none when the requester is asked by default


def judge(rules: Iterable[Rule], facts: Facts) -> Verdict:
    """Deny beats ask beats allow. With no rule, the requester is asked."""
    matching = [rule for rule in rules if _covers_server(rule, facts) and covers_tool(rule, facts.tool)]
    for effect in (Rule.Effect.DENY, Rule.Effect.ASK, Rule.Effect.ALLOW):
        if reasons := [rule for rule in matching if rule.effect == effect]:
            return Verdict(effect, reasons)
    return Verdict(Rule.Effect.ASK, [])


def _covers_server(rule: Rule, facts: Facts) -> bool:
    if rule.effect == Rule.Effect.ALLOW:
        return rule.server_id == facts.server_id
    # Restrictions follow the address, so adding a governed server again under another label changes nothing.
    return rule.server is None or rule.server.endpoint == facts.endpoint


def covers_tool(rule: Rule, tool: str) -> bool:
    if rule.effect == Rule.Effect.ALLOW:
        return fnmatchcase(tool, rule.tool)
    # A slip of letter case must not let a call past a restriction.
    return fnmatchcase(tool.lower(), rule.tool.lower())
