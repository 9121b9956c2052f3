"""Signs that a rule does not do what its author meant. A flawed rule can be saved: its tool may be yet to come."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import fields

from django.contrib.auth.models import Group
from django.db.models import Q
from django.utils.text import get_text_list
from django.utils.translation import gettext as _

from chatapp.accounts.models import User
from chatapp.lib import schemas
from chatapp.policy import conditions, reading, sql
from chatapp.policy.editor.checks import table_as_listed
from chatapp.policy.errors import Unclear
from chatapp.policy.facts import ORIGINS, RECENT_STATES
from chatapp.policy.models import NAME_ALLOWS_NOTHING, Rule
from chatapp.policy.totals import Scope
from chatapp.policy.verdicts import covers, covers_tool
from chatapp.policy.warnings.argument_flaws import argument_flaws, facts_of, without_an_answer
from chatapp.policy.warnings.people import LoneApprovers, People, stage_flaws
from chatapp.providers.kinds import HOSTED_TOOLS
from chatapp.servers.models import Server, Tool
from chatapp.servers.offers import Kind

SQL_FIELDS = [*(field.name for field in fields(sql.Reading)), "count_query"]


class Surroundings:
    """All that the flaws of these rules depend on. It is read at once, so finding them needs no transaction."""

    def __init__(self, rules: Iterable[Rule], others: Iterable[Rule]) -> None:
        rules, others = list(rules), list(others)
        server_ids = {rule.server_id for rule in rules if not rule.removed_server_id}
        wanted = Q(pk__in=server_ids - {None})
        if None in server_ids:
            wanted |= Q(owner=None)
        self._servers = {server.pk: server for server in Server.objects.filter(wanted).prefetch_related("tools")}
        self.unconditional = [other for other in others if not other.when]
        self.people = People([*rules, *others])
        self.lone_approvers = LoneApprovers(others, self.people)
        groups = set(Group.objects.values_list("name", flat=True))
        labels = set(Server.objects.shared().values_list("label", flat=True))
        shared_tools = Tool.objects.filter(server__owner=None).values_list("server__label", "name")
        full_names = {*map("/".join, shared_tools), *HOSTED_TOOLS}
        # For each place in a condition that holds a name: the names that exist, and what to say of any other.
        servers = (labels, _("No shared server is called “%(name)s”."))
        self.names: dict[str, tuple[Collection[str], str]] = {
            "server": servers,
            "chat.servers": servers,
            "chat.tools": (full_names, _("No tool of a shared server is called “%(name)s”.")),
            "requester.groups": (groups, _("No group is called “%(name)s”.")),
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
        # A server that was never listed could have any tool.
        if self._servers and all(server.tools.all() for server in self._servers.values()):
            listed = {tool.name for server in self._servers.values() for tool in server.tools.all()}
            self.names["tool"] = (listed | {kind.method for kind in Kind}, _("No tool is called “%(name)s”."))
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

    def tools_covered_by(self, rule: Rule) -> list[Tool]:
        return [tool for tool in self.tools_for(rule) if covers_tool(rule, tool.name)]


def flaws(rule: Rule) -> list[str]:
    return flaws_in(_around([rule]), rule)


def flaws_of_each(rules: Iterable[Rule]) -> dict[Rule, list[str]]:
    """As `flaws`, for stored rules. Those of one server share their queries."""
    by_server = defaultdict(list)
    for rule in rules:
        by_server[rule.server_id, rule.removed_server_id].append(rule)
    found: dict[Rule, list[str]] = {}
    for alike in by_server.values():
        around = _around(alike)
        found |= {rule: flaws_in(around, rule) for rule in alike}
    return found


def _around(rules: list[Rule]) -> Surroundings:
    """They have the same server."""
    return Surroundings(rules, Rule.objects.bearing_on(rules[0].server).with_details())


def flaws_in(around: Surroundings, rule: Rule) -> list[str]:
    return own_flaws(around, rule) + lone_approvers(around, rule)


def lone_approvers(around: Surroundings, rule: Rule) -> list[str]:
    return around.lone_approvers.warnings(rule, around.tools_covered_by(rule))


def own_flaws(around: Surroundings, rule: Rule) -> list[str]:
    known, tools = around.tools_for(rule), around.tools_covered_by(rule)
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
    misspelt = _sql_flaws(rule)
    found += misspelt + _folder_flaws(rule) + _scope_flaws(rule)
    if tools and rule.when and not misspelt:  # A misspelt field would be reported again, as having no answer.
        found += argument_flaws(rule, tools)
    if tools and rule.enabled:
        found += _precedence_flaws(rule, tools, around.unconditional)
    return found + stage_flaws(rule, around.people)


def warn_if_all_must_approve(rule: Rule) -> list[str]:
    """Not a flaw if the reviewers never ask for such calls themselves, so only the editor mentions it."""
    if rule.self_approval:
        return []
    words = _("This needs everyone in %(name)s, so a call that one of them asks for cannot be approved.")
    return [
        words % {"name": stage.whom}
        for stage in rule.stages
        if stage.reviewers
        and not stage.escalate_to
        and User.objects.deciders().filter(groups=stage.reviewers).count() == stage.approvals
    ]


def _scope_flaws(rule: Rule) -> list[str]:
    if Scope(rule.per, rule.window) != Scope() and not reading.counts(rule.when):
        return [_("Its “per” and “window” have no effect, because no condition reads total, count or recent.")]
    if rule.scope.is_shared and reading.counts(rule.when, "recent"):
        words = _("With “per” set to %(per)s, recent has no answer, so calls %(then)s. Use total or count.")
        return [words % {"per": rule.per, "then": without_an_answer(rule)}]
    return []


def _sql_flaws(rule: Rule) -> list[str]:
    found = []
    for place, name, dialect in reading.sql_names(rule.when):
        if not place and name not in SQL_FIELDS:
            words = _("sql() has no “%(name)s”. It has %(known)s.")
            found.append(words % {"name": name, "known": get_text_list(list(SQL_FIELDS), _("and"))})
        elif place == "kind" and name not in sql.KINDS:
            words = _("No SQL has the kind “%(name)s”. It is %(known)s.")
            found.append(words % {"name": name, "known": get_text_list(list(sql.KINDS), _("or"))})
        elif place == "tables" and name != (listed := table_as_listed(name, dialect)):
            words = _("The table “%(name)s” never matches, because sql() lists it as “%(listed)s”.")
            found.append(words % {"name": name, "listed": listed})
    return found


def _folder_flaws(rule: Rule) -> list[str]:
    words = _("The folder “%(folder)s” is not a pattern: its * stands only for itself. A folder covers all below it.")
    return [words % {"folder": folder} for folder in reading.written_last(rule.when, "within") if "*" in folder]


def _precedence_flaws(rule: Rule, tools: list[Tool], unconditional: list[Rule]) -> list[str]:
    order: list[str] = list(Rule.Effect)
    if rule.fallback:
        # A fallback is also for tools that are yet to come, so it is not enough that today's tools are covered.
        rivals = [other for other in unconditional if other.displaces_fallbacks and covers_tool(other, rule.tool)]
        words = _("It has no effect: it is a fallback, and “%(name)s” always matches.")
    else:
        stronger = order[order.index(rule.effect) + 1 :]
        rivals = [other for other in unconditional if other.effect in stronger and not other.fallback]
        words = _("It has no effect: “%(name)s” always takes precedence.")
    calls = [facts_of(tool) for tool in tools]
    for other in rivals:
        is_itself = rule.pk is not None and other.pk == rule.pk
        as_wide = rule.server_id or other.is_for_any_server
        if not is_itself and as_wide and all(covers(other, facts) for facts in calls):
            return [words % {"name": other.name}]
    return []
