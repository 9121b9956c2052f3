"""Signs that a rule does not do what its author meant. A flawed rule can be saved: its tool may be yet to come."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from django.contrib.auth.models import Group
from django.db.models import Count, Q
from django.utils.text import get_text_list
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from chatapp.lib import schemas
from chatapp.policy import conditions, reading
from chatapp.policy.conditions import NO_CHAT
from chatapp.policy.errors import Unclear
from chatapp.policy.facts import ORIGINS, RECENT_STATES, Facts
from chatapp.policy.models import NAME_ALLOWS_NOTHING, Rule
from chatapp.policy.verdicts import covers, covers_tool
from chatapp.providers.kinds import HOSTED_TOOLS
from chatapp.servers.models import Server, Tool
from chatapp.servers.offers import Kind

MOST_NAMES = 20
_SAMPLES: dict[str, Any] = {"string": "1", "integer": 1, "number": 1.5, "boolean": True, "array": [], "object": {}}


class Surroundings:
    """All that the flaws of these rules depend on. It is read at once, so finding them needs no transaction."""

    def __init__(self, rules: Iterable[Rule], others: Iterable[Rule]) -> None:
        rules = list(rules)
        server_ids = {rule.server_id for rule in rules if not rule.removed_server_id}
        wanted = Q(pk__in=server_ids - {None})
        if None in server_ids:
            wanted |= Q(owner=None)
        self._servers = {server.pk: server for server in Server.objects.filter(wanted).prefetch_related("tools")}
        self.unconditional = [other for other in others if not other.when]
        groups = Group.objects.annotate(people=Count("user", filter=Q(user__is_active=True, user__is_service=False)))
        self.people = dict(groups.values_list("name", "people"))
        labels = set(Server.objects.shared().values_list("label", flat=True))
        shared_tools = Tool.objects.filter(server__owner=None).values_list("server__label", "name")
        full_names = {*map("/".join, shared_tools), *HOSTED_TOOLS}
        # For each place in a condition that holds a name: the names that exist, and what to say of any other.
        servers = (labels, _("No shared server is called “%(name)s”."))
        self.names: dict[str, tuple[Collection[str], str]] = {
            "server": servers,
            "chat.servers": servers,
            "chat.tools": (full_names, _("No tool of a shared server is called “%(name)s”.")),
            "requester.groups": (self.people, _("No group is called “%(name)s”.")),
            "origin": (ORIGINS, _("No call has the origin “%(name)s”. It is “chat”, “hand” or “agent”.")),
            # CEL cannot check these, and a slip would only show once the requester has made an earlier call.
            "recent[]": (
                ("server", "tool", "state", "args"),
                _("A call in recent has no “%(name)s”. It has server, tool, state and args, as in args.%(name)s."),
            ),
            "recent[].state": (RECENT_STATES, _("No call in recent has the state “%(name)s”.")),
        }
        if labels:
            self.names["recent[].server"] = servers
        tools = Tool.objects.filter(Q(server__owner=None) | Q(server__in=list(self._servers)))
        if any(reading.recent_names(rule.when) for rule in rules) and tools:
            self.names["recent[].tool"] = ({tool.name for tool in tools}, _("No tool is called “%(name)s”."))
            self.names["recent[].args"] = (
                {name for tool in tools for name in schemas.kinds(tool.input_schema)},
                _("No tool has an argument “%(name)s”, so no call in recent has it."),
            )

    def tools_for(self, rule: Rule) -> list[Tool]:
        if rule.is_for_any_server:
            return [tool for server in self._servers.values() if not server.owner_id for tool in server.tools.all()]
        server = self._servers.get(rule.server_id or 0)
        return list(server.tools.all()) if server else []


def flaws(rule: Rule) -> list[str]:
    return flaws_in(Surroundings([rule], Rule.objects.bearing_on(rule.server)), rule)


def flaws_in(around: Surroundings, rule: Rule) -> list[str]:
    known = around.tools_for(rule)
    tools = [tool for tool in known if covers_tool(rule, tool.name)]
    found = []
    if known and not tools and not any(covers_tool(rule, kind.method) for kind in Kind):
        found.append(
            _("No tool of %(server)s matches “%(tool)s”.")
            % {"server": rule.server or _("a shared server"), "tool": rule.tool}
        )
    if rule.when and conditions.never_holds(rule.when):
        found.append(_("The condition never holds."))
    with suppress(Unclear):
        if rule.allows_by_agent_name:
            found.append(str(NAME_ALLOWS_NOTHING))
    for place, name in [*reading.names(rule.when), *reading.recent_names(rule.when)]:
        if place in around.names:
            existing, words = around.names[place]
            # Names in a condition must match exactly, letter case included.
            is_personal = name.startswith("my:") and place != "origin"
            if name not in existing and not is_personal:
                found.append(words % {"name": name})
    if tools and rule.when:
        found += _condition_flaws(rule, tools)
    if tools and (stronger := _overruled(rule, tools, around.unconditional)):
        found.append(_("It has no effect: “%(name)s” always takes precedence.") % {"name": stronger.name})
    if rule.reviewers and (people := around.people.get(rule.reviewers.name, 0)) < rule.approvals:
        found.append(
            _("%(name)s has too few people to approve these calls: %(people)s of %(approvals)s.")
            % {"name": rule.reviewers.name, "people": people, "approvals": rule.approvals}
        )
    return found


def warn_if_all_must_approve(rule: Rule) -> list[str]:
    """Not a flaw if the reviewers never ask for such calls themselves, so only the editor mentions it."""
    group = rule.reviewers
    if (
        not group
        or rule.self_approval
        or group.user_set.filter(is_active=True, is_service=False).count() != rule.approvals
    ):
        return []
    words = _("This needs everyone in %(name)s, so a call that one of them asks for cannot be approved.")
    return [words % {"name": group.name}]


def warn_about_agents(rule: Rule) -> list[str]:
    """These may be just what the author wants, so only the editor mentions them."""
    found = []
    if conditions.reads(rule.when, "agent"):
        found.append(_("An agent's owner chooses its name, and can get past this rule by choosing another."))
    reads_chat = any(conditions.reads(rule.when, name) for name in ("chat.servers", "chat.tools"))
    if reads_chat and conditions.answer_given(rule.when, origin="agent") is None:
        words = _("An agent has no chat. Its calls %(then)s, unless the rest of the condition decides.")
        found.append(words % {"then": _without_an_answer(rule)})
    return found


def _without_an_answer(rule: Rule) -> str:
    return _("are not allowed by this rule") if rule.effect == Rule.Effect.ALLOW else _("count as a match")


def _condition_flaws(rule: Rule, tools: list[Tool]) -> list[str]:
    then = _without_an_answer(rule)
    tested = reading.tested_fields(rule.when)
    offered = {name for tool in tools for name in schemas.kinds(tool.input_schema)}
    if unknown := [name for name in reading.fields(rule.when) if name not in offered]:
        sure = _("No matching tool has an argument “%(unknown)s”. Calls without it %(then)s.")
        guarded = _("No matching tool has an argument “%(unknown)s”, so it is never given.")
        return [(guarded if name in tested else sure) % {"unknown": name, "then": then} for name in unknown]

    affected: dict[tuple[str, str], list[str]] = defaultdict(list)
    for tool in tools:
        for trouble in _find_troubles(rule, tool):
            affected[trouble].append(tool.name)
    return [_describe(kind, detail, sorted(set(names)), then) for (kind, detail), names in affected.items()]


def _find_troubles(rule: Rule, tool: Tool) -> list[tuple[str, str]]:
    """Each way in which the condition could have no answer for this tool, as a kind and a detail."""
    kinds, named = schemas.kinds(tool.input_schema), reading.fields(rule.when)
    sample = {name: _SAMPLES.get(kind, 1) for name, kind in kinds.items()}
    why = _unclear(rule, tool, sample)
    missing = [name for name in named if name not in kinds and name not in reading.tested_fields(rule.when)]
    # A condition that names the tool or the server may never reach the argument for this one.
    if missing and (why or not reading.tells_tools_apart(rule.when)):
        return [("missing", name) for name in missing]
    if any(kinds.get(name) in ("array", "object", "") for name in named):
        return []  # an empty sample would prove nothing
    if why:
        return [("unclear", why)]
    required = schemas.required(tool.input_schema)
    if _unclear(rule, tool, {name: value for name, value in sample.items() if name in required}):
        return [("optional", "")]
    return []


def _describe(kind: str, detail: str, names: list[str], then: str) -> str:
    if kind == "missing":
        words = ngettext(
            "%(names)s has no argument “%(detail)s”. Its calls %(then)s.",
            "%(names)s have no argument “%(detail)s”. Their calls %(then)s.",
            len(names),
        )
    elif kind == "optional":
        words = _("The condition needs an argument that is optional for %(names)s. Calls without it %(then)s.")
    else:
        words = _("The condition cannot be checked for %(names)s: %(detail)s. Such calls %(then)s.")
    shown = names[:MOST_NAMES]
    if len(names) > MOST_NAMES:
        shown.append(_("%(more)s more") % {"more": len(names) - MOST_NAMES})
    return words % {"names": get_text_list(list(shown), _("and")), "detail": detail, "then": then}


def _unclear(rule: Rule, tool: Tool, arguments: dict[str, Any]) -> str:
    facts = _facts_of(tool, arguments)
    for origin in ORIGINS if "origin" in rule.when else [facts.origin]:
        try:
            conditions.holds(rule.when, replace(facts, origin=origin))
        except Unclear as why:
            if str(why) != NO_CHAT:
                return str(why)
    return ""


def _overruled(rule: Rule, tools: list[Tool], others: list[Rule]) -> Rule | None:
    order: list[str] = list(Rule.Effect)
    stronger = order[order.index(rule.effect) + 1 :]
    calls = [_facts_of(tool) for tool in tools]
    for other in others:
        as_wide = other.pk != rule.pk and (rule.server_id or other.is_for_any_server)
        if other.effect in stronger and as_wide and all(covers(other, facts) for facts in calls):
            return other
    return None


def _facts_of(tool: Tool, arguments: dict[str, Any] | None = None) -> Facts:
    """A call of this tool that nobody made."""
    return Facts(tool.server_id, tool.server.endpoints, tool.name, tool.server.label, arguments or {})
