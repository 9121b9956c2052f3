"""Trying a rule on the past, before it is saved."""

import time
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cache, partial

from django.contrib.auth.models import Group
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from chatapp.calls.gate.facts import facts_of, versions_of
from chatapp.calls.gate.history import EARLIER, as_earlier, counted_endpoints, counting_since
from chatapp.calls.models import Call
from chatapp.policy.facts import Facts
from chatapp.policy.models import Rule
from chatapp.policy.reading import counts_earlier_calls
from chatapp.policy.timeline import Entry, HistoryAt, Timeline
from chatapp.policy.verdicts import covers, covers_tool, judge
from chatapp.servers.models import Tool

MOST_CALLS = 5_000
MOST_SECONDS = 30
MOST_SHOWN = 200


@dataclass(frozen=True)
class Hit:
    call: Call
    effect: str
    doubt: str


@dataclass
class Backtest:
    tried: int = 0
    hits: list[Hit] = field(default_factory=list)

    def count(self, effect: str) -> int:
        return sum(hit.effect == effect for hit in self.hits)

    @property
    def shown(self) -> list[Hit]:
        return self.hits[:MOST_SHOWN]

    @property
    def summary(self) -> str:
        if not self.tried:
            return _("There are no calls to try it on yet.")
        verbs = {
            Rule.Effect.ASK: _("held %(number)s"),
            Rule.Effect.DENY: _("blocked %(number)s"),
            Rule.Effect.ALLOW: _("let through %(number)s"),
        }
        parts = [verb % {"number": f"{self.count(effect):,}"} for effect, verb in verbs.items() if self.count(effect)]
        return ngettext(
            "Of the last call, this would have %(done)s.",
            "Of the last %(number)s calls, this would have %(done)s.",
            self.tried,
        ) % {"number": f"{self.tried:,}", "done": _(" and ").join(parts) or _("matched none")}


def try_on_past_calls(draft: Rule) -> Backtest:
    """The newest calls, each judged as at the time, by the draft together with today's other rules.

    A call is listed with the verdict that it would get, if the draft matches it. Groups are taken as they are today.
    """
    draft = copy(draft)
    draft.enabled = True
    rules = [draft, *Rule.objects.bearing_on(draft.server).exclude(pk=draft.pk)]
    past = Call.objects.exclude(definition="").select_related("run").prefetch_related("server", "requester")
    if draft.owner:
        past = past.filter(requester=draft.owner)
    calls = list(past.defer("result", "parts").order_by("-created_at")[:MOST_CALLS])
    versions_then = _look_back([call for call in calls if covers_tool(draft, call.tool)], rules)
    backtest, deadline = Backtest(), time.monotonic() + MOST_SECONDS
    for call in calls:
        backtest.tried += 1
        versions = versions_then(call) if covers_tool(draft, call.tool) else []
        if versions and judge([draft], *versions).rules:
            verdict = judge(rules, *versions)  # Only with the others does it show whether a fallback applies.
            if (finding := verdict.findings[0]).applies:
                backtest.hits.append(Hit(call, verdict.effect, " ".join(finding.sentences)))
        if time.monotonic() > deadline:
            break
    return backtest


def _look_back(calls: list[Call], rules: list[Rule]) -> Callable[[Call], list[Facts]]:
    """What the rules knew of each of these calls, which are newest first. Only `chat` costs a query for each."""
    samples = [facts_of(call) for call in {(call.server_id, call.endpoint, call.tool): call for call in calls}.values()]
    limits = [rule for rule in rules if counts_earlier_calls(rule.when) and any(covers(rule, each) for each in samples)]
    timeline, endpoints_of = Timeline(_entries(calls, limits)), cache(counted_endpoints)
    groups_of = cache(lambda pk: list(Group.objects.filter(user=pk).values_list("name", flat=True)) if pk else [])
    tool_of = cache(lambda server_id, name: Tool.objects.filter(server=server_id, name=name).first())

    def versions(call: Call) -> list[Facts]:
        endpoints = endpoints_of(call.server) | {call.endpoint}
        history = HistoryAt(timeline, call.created_at, call.requester_id, endpoints, call.tool, call.pk)
        facts = replace(facts_of(call), history=history, groups=partial(groups_of, call.requester_id), later=None)
        return versions_of(call, facts, tool_of(call.server_id, call.tool))

    return versions


def _entries(calls: list[Call], limits: list[Rule]) -> list[Entry]:
    if not calls or not limits:
        return []
    same_tool = Q(tool__in={call.tool for call in calls})
    theirs = Q(requester__in={call.requester_id for call in calls})
    wanted = same_tool if any(rule.scope.is_shared for rule in limits) else same_tool & theirs
    if any("recent" in rule.when for rule in limits):
        wanted |= theirs
    counted = counting_since(calls[-1].created_at - max(rule.window for rule in limits)).filter(wanted)
    entries, now = [], timezone.now()
    rows = counted.values_list("pk", "requester", "endpoint", "approved_at", "restored_at", "started_at", *EARLIER)
    for pk, requester, endpoint, approved_at, restored_at, started_at, *rest in rows.iterator():
        earlier = as_earlier(*rest)
        ages_from = started_at or (now if earlier.state == Call.State.APPROVED else restored_at)
        counts_from = min(filter(None, [approved_at, restored_at, ages_from]))
        entries.append(Entry(earlier, pk, requester, endpoint, counts_from, ages_from))
    return entries
