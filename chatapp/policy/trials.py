"""Judging a call that nobody made, for the Rules page, the API and the `tests` of an `apply` file."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from chatapp.accounts.models import User
from chatapp.policy.facts import Earlier, Facts
from chatapp.policy.models import Rule
from chatapp.policy.timeline import Entry, HistoryAt, Timeline
from chatapp.policy.verdicts import Finding, Verdict, groups_asked, judge
from chatapp.servers.models import Server, Tool
from chatapp.servers.schemas import undeclared
from chatapp.servers.schemas.arguments import check_call

Effect = Rule.Effect


@dataclass(frozen=True)
class MadeUpCall:
    requester: User
    tool: Tool
    arguments: dict[str, Any] = field(default_factory=dict)
    origin: str = "chat"
    agent: str = ""
    at: datetime = field(default_factory=timezone.now)
    earlier: Sequence["MadeUpCall"] = ()  # These succeeded. No real call counts.


@dataclass(frozen=True)
class Trial:
    verdict: Verdict
    obstacle: str  # why the call would never reach the rules, if so

    @property
    def effect(self) -> str:
        return Effect.DENY.value if self.obstacle else str(self.verdict.effect)

    @property
    def reviewers(self) -> list[str]:
        """The groups that would be asked."""
        if self.effect != Effect.ASK:
            return []
        return groups_asked(self.verdict.rules)

    @property
    def findings(self) -> list[Finding]:
        """One for each rule of this server and tool. Those that decide come first, then the others that apply."""
        return sorted(self.verdict.findings, key=lambda each: (each.rule not in self.verdict.rules, not each.applies))

    def explain(self, finding: Finding) -> str:
        rule = finding.rule
        if finding.displaced_by:
            return _("It is a fallback, and “%(name)s” matches.") % {"name": finding.displaced_by.name}
        if finding.doubts:
            why = _("Its condition has no answer: %(why)s.") % {"why": finding.doubts[0]}
        elif not rule.when:
            why = _("It covers this tool, and has no condition.")
        elif finding.applies:
            why = _("Its condition holds.")
        else:
            why = _("Its condition does not hold.")
        if finding.applies and rule.effect != self.verdict.effect:
            return _("%(why)s “%(name)s” takes precedence.") % {"why": why, "name": self.verdict.rules[0].name}
        return why


def judge_made_up(call: MadeUpCall, rules: Iterable[Rule]) -> Verdict:
    """Nothing is stored or sent, and grants play no part.

    Raises Refused if the arguments do not fit the tool, since a test with a misspelt one would prove nothing.
    """
    server = call.tool.server
    declared = _declared(call)
    timeline = Timeline(map(_entry, call.earlier))
    groups = [group.name for group in call.requester.groups.all()]
    facts = Facts(
        server_id=server.pk,
        endpoints=server.endpoints,
        tool=call.tool.name,
        server=server.name_in_rules,
        arguments=call.arguments,
        requester=call.requester.username,
        groups=groups.copy,
        used=partial(_used, call),
        history=HistoryAt(timeline, call.at, call.requester.pk, server.endpoints, call.tool.name),
        origin=call.origin,
        agent=call.agent,
        now=call.at,
    )
    return judge(rules, facts, replace(facts, arguments=declared, only_declared=True))


def _used(call: MadeUpCall) -> list[tuple[str, str]]:
    """The requester's earlier calls from a chat are taken to be from this one."""
    in_chat = [
        each for each in call.earlier if each.requester == call.requester and each.origin == call.origin == "chat"
    ]
    return [(each.tool.server.name_in_rules, each.tool.name) for each in in_chat]


def _declared(call: MadeUpCall) -> dict[str, Any]:
    check_call(call.arguments, call.tool.input_schema)
    return dict(undeclared.without(call.arguments, undeclared.find(call.arguments, call.tool.input_schema).marks))


def _entry(call: MadeUpCall) -> Entry:
    server = call.tool.server
    earlier = Earlier(server.name_in_rules, call.tool.name, call.arguments, _declared(call), "succeeded")
    return Entry(earlier, id(call), call.requester.pk, server.endpoint, call.at, call.at)


def find_obstacle(requester: User, server: Server, tool: str, origin: str) -> str:
    if not requester.is_active:
        return _("The account of %(name)s is closed.") % {"name": requester.username}
    if not Server.objects.usable_by(requester).contains(server):
        return _("%(name)s cannot use this server.") % {"name": requester.username}
    if origin == "agent" and not server.is_offered_to_agents:
        return _("This server is not offered to agents.")
    if not server.allows(tool):
        return _("This tool is switched off.")
    return ""
