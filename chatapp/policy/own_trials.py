"""Trying a made-up call for someone who is signed in: what they may try, and what they are told."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime

from asgiref.sync import async_to_sync
from django.utils.translation import gettext as _

from chatapp.accounts.models import User
from chatapp.lib.errors import Forbidden, Refused
from chatapp.policy.models import Rule
from chatapp.policy.overview import tools_shown_to
from chatapp.policy.sentences import whom_it_asks, whose
from chatapp.policy.trials import MadeUpCall, Trial, find_obstacle, judge_made_up
from chatapp.policy.verdicts import groups_asked
from chatapp.servers import controls
from chatapp.servers.listings import refresh_tools
from chatapp.servers.models import Server, Tool

MOST_EARLIER = 50  # Each is checked against its tool's schema.
YEARS = range(2000, 3000)


@dataclass(frozen=True)
class Reason:
    rule: Rule
    applies: bool
    decides: bool
    why: str


@dataclass(frozen=True)
class Outcome:
    effect: str
    summary: str
    reviewers: list[str]
    messages: list[str]
    reasons: list[Reason]


def tools_to_try(actor: User, server: Server) -> list[Tool]:
    """A server from the `apply` file has no tools until it is first listed."""
    if not server.listed_at and not server.error and not controls.why_off(server):
        async_to_sync(refresh_tools)(server, actor)
    return tools_shown_to(actor, server)


def check_requester(actor: User, name: str) -> None:
    """By name, so that the refusal does not tell who has an account."""
    if not actor.is_admin and name.strip().lower() != actor.username.lower():
        raise Forbidden(_("Only an admin can try a call as someone else."))


def try_for(actor: User, call: MadeUpCall) -> Outcome:
    """Its tools must come from `tools_to_try`. Raises Refused.

    A rule on a shared server that this person cannot see still holds for their own server at that address. It has its
    say, so that the effect is true, but nothing of it is told.
    """
    for each in (call, *call.earlier):
        check_requester(actor, each.requester.username)
        _check_time(each.at, call.at)
    rules = list(Rule.objects.bearing_on(call.tool.server).with_details())
    visible = set(Rule.objects.visible_to(actor).values_list("pk", flat=True))
    for rule in rules:
        if rule.pk not in visible:
            rule.name = _("Another rule")  # An explanation can name the rule that takes precedence.
    obstacle = find_obstacle(call.requester, call.tool.server, call.tool.name, call.origin)
    trial = Trial(judge_made_up(call, rules), obstacle)

    deciding = [] if trial.obstacle else trial.verdict.rules
    shown = [rule for rule in deciding if rule.pk in visible]
    return Outcome(
        effect=trial.effect,
        summary=trial.obstacle or _summarize(trial.effect, shown, is_whole=shown == deciding),
        reviewers=groups_asked(shown),
        messages=list(dict.fromkeys(rule.message for rule in shown if rule.message)),
        reasons=[
            Reason(finding.rule, finding.applies, finding.rule in deciding, trial.explain(finding))
            for finding in trial.findings
            if finding.rule.pk in visible
        ],
    )


def _check_time(at: datetime, latest: datetime) -> None:
    if at.year not in YEARS:
        raise Refused(_("Give a time in the years %(first)s to %(last)s.") % {"first": YEARS[0], "last": YEARS[-1]})
    if at > latest:
        raise Refused(_("An earlier call cannot come after the call that is tried."))


def _summarize(effect: str, rules: list[Rule], is_whole: bool) -> str:
    if effect == Rule.Effect.ALLOW:
        return _("It would run without asking.")
    if effect == Rule.Effect.DENY:
        return _("It would be blocked.")
    if not is_whole:
        return _("It would wait for approval.")
    if not rules:
        return _("No rule matches, so it would need the say-so of the person who asked.")
    by_group = defaultdict(list)  # One vote counts for every rule that names the voter's group.
    for rule in rules:
        if not rule.has_stages:
            by_group[rule.reviewers.name if rule.reviewers else ""].append(rule)
    needs = [
        whose(
            group,
            max(rule.approvals for rule in asking),
            all(rule.self_approval for rule in asking),
            any(rule.require_note for rule in asking),
        )
        for group, asking in by_group.items()
    ]
    needs += dict.fromkeys(whom_it_asks(rule) for rule in rules if rule.has_stages)
    return _("It would need %(who)s.") % {"who": _("; and ").join(needs)}
