"""Trying a rule on the past, before it is saved."""

import time
from dataclasses import dataclass, field

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from chatapp.calls.gate.facts import versions_of
from chatapp.calls.models import Call
from chatapp.policy.models import Rule
from chatapp.policy.verdicts import covers, judge

MOST_CALLS = 5_000
MOST_SECONDS = 10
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
    others = list(Rule.objects.bearing_on(draft.server).exclude(pk=draft.pk))
    past = Call.objects.exclude(definition="").select_related("server", "requester", "run").defer("result", "parts")
    if draft.owner:
        past = past.filter(requester=draft.owner)
    backtest, deadline = Backtest(), time.monotonic() + MOST_SECONDS
    for call in past.order_by("-created_at")[:MOST_CALLS].iterator():
        backtest.tried += 1
        versions = versions_of(call, at=call.created_at)
        if covers(draft, versions[0]) and (alone := judge([draft], *versions)).rules:
            backtest.hits.append(Hit(call, judge([draft, *others], *versions).effect, " ".join(alone.doubts)))
        if time.monotonic() > deadline:
            break
    return backtest
