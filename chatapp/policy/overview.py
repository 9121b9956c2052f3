"""A server's tools and what applies to each, for its page and the API, in the same few queries for any number."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.utils.translation import gettext as _

from chatapp.accounts.models import User
from chatapp.policy.facts import Facts
from chatapp.policy.models import Rule
from chatapp.policy.verdicts import Verdict, covers, judge
from chatapp.providers.sizes import tokens_in
from chatapp.servers.models import Server, Tool


@dataclass(frozen=True)
class ToolState:
    tool: Tool
    is_on: bool
    is_repeatable: bool
    tokens: int
    verdict: Verdict  # when no condition holds
    rules: list[Rule]  # all that cover it

    @property
    def conditional(self) -> list[Rule]:
        return [rule for rule in self.rules if rule.when and _can_change(rule, self.verdict)]

    @property
    def deciders(self) -> list[str]:
        names = [_(", then ").join(stage.whom for stage in rule.stages) or "you" for rule in self.verdict.rules]
        return list(dict.fromkeys(names)) or ["you"]


@dataclass(frozen=True)
class Overview:
    tools: list[ToolState]

    @classmethod
    def of(cls, server: Server, tools: Iterable[Tool]) -> "Overview":
        rules, endpoints = list(Rule.objects.bearing_on(server).with_details()), server.endpoints
        twins = server.shared_twins()
        repeatable = set(server.repeatable_tools).intersection(*(twin.repeatable_tools for twin in twins))
        states = []
        for tool in tools:
            facts = Facts(server.pk, endpoints, tool.name)
            covering = [rule for rule in rules if covers(rule, facts)]
            verdict = judge([rule for rule in covering if not rule.when], facts)
            tokens = tokens_in({"name": tool.name, "description": tool.description, "parameters": tool.input_schema})
            is_on = server.allows(tool.name)
            states.append(ToolState(tool, is_on, tool.name in repeatable, tokens, verdict, covering))
        return cls(states)

    @property
    def offered(self) -> list[ToolState]:
        return [each for each in self.tools if each.is_on and not each.tool.is_held]

    @property
    def tokens(self) -> int:
        """What the definitions add to each request."""
        return sum(each.tokens for each in self.offered)


def tools_shown_to(user: User, server: Server) -> list[Tool]:
    """Only its owner sees the tools that are off, or that were never accepted."""
    if Server.objects.managed_by(user).contains(server):
        return server.listed_tools
    tools = [tool for tool in server.tools_for(user) if server.allows(tool.name) and not tool.is_new]
    return [tool for tool in tools if not (server.per_user and tool.is_held)]


def _can_change(rule: Rule, verdict: Verdict) -> bool:
    """Deny beats ask beats allow, whatever the weaker rule's condition says. A fallback gives way to any of them."""
    if not verdict.rules:
        return True
    if rule.displaces_fallbacks and any(each.fallback for each in verdict.rules):
        return not any(each.effect == Rule.Effect.DENY and not each.fallback for each in verdict.rules)
    if rule.fallback and any(each.rule.displaces_fallbacks for each in verdict.findings):
        return False
    return rule.effect != Rule.Effect.ALLOW and verdict.effect != Rule.Effect.DENY
