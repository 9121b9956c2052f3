"""Where today's rules, votes and settings put a call. Nothing here changes a call; the gate acts on the ruling."""

from copy import copy
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from chatapp.accounts.owners import speakers_of
from chatapp.calls.gate import grants, previews, stages, twins, votes
from chatapp.calls.gate.facts import facts_of, find_undeclared, versions_of
from chatapp.calls.models import Call, Requirement
from chatapp.calls.runs import Caller, caller_of
from chatapp.hold.models import Hold
from chatapp.lib import locks
from chatapp.lib.prepared import Prepared, Remembered
from chatapp.policy.conditions import totals_read
from chatapp.policy.facts import Facts
from chatapp.policy.models import DEFAULT_EXPIRY, Rule
from chatapp.policy.verdicts import Verdict, judge
from chatapp.servers.controls import why_off
from chatapp.servers.models import Server
from chatapp.servers.schemas import undeclared

State = Call.State


@dataclass
class Ruling:
    state: str
    note: str = ""
    count: votes.Count = field(default_factory=votes.Count)
    expires_at: datetime | None = None
    basis: dict[str, Any] = field(default_factory=dict)  # see `Call.basis`


def rule_on(call: Call, *, is_sending: bool = False) -> Ruling:
    if call.server and (reason := why_off(call.server)):
        return Ruling(State.BLOCKED, reason)
    caller = caller_of(call.run)
    if reason := _why_withdrawn(call, caller):
        return Ruling(State.CANCELLED, f"Withdrawn: {reason}.")
    if reason := _why_blocked(call, caller):
        return Ruling(State.BLOCKED, reason)
    if is_sending and previews.is_overtaken(call):
        return Ruling(State.BLOCKED, previews.OVERTAKEN)
    assert call.server
    locks.expect_totals()
    facts = replace(facts_of(call), is_sending=is_sending)
    verdict = judge(rules_on(call.server), *versions_of(call, facts, call.find_tool()))
    ruling = _apply_verdict(call, facts, verdict, caller)
    ruling.note = " ".join(filter(None, [ruling.note, *verdict.doubts]))
    ruling.basis["rules"] = list(map(_as_basis, verdict.rules))
    if marks := find_undeclared(call.arguments, call.find_tool()):  # Cards mark them from the basis.
        ruling.basis["undeclared"] = marks
    return ruling


def _as_basis(rule: Rule) -> dict[str, Any]:
    basis = {"id": rule.pk, "name": rule.name, "version": rule.version, "effect": rule.effect, "when": rule.when}
    if rule.message:
        basis["message"] = rule.message
    return basis


def _why_withdrawn(call: Call, caller: Caller) -> str:
    """What was approved is this call, as this person, to this destination."""
    requester, server = call.requester, call.server
    if not requester or requester.was_shut_out(since=call.created_at):
        return "its requester's account was closed"
    if reason := caller.why_withdrawn():
        return reason
    if not server or not caller.offers(server):
        is_usable = server and Server.objects.usable_by(requester).contains(server)
        if is_usable and call.agent_id:
            return "its server is no longer offered to agents"
        return "its server was switched off for this chat" if is_usable else "its server is no longer available"
    hosted = not call.was_hosted and caller.hosts(server)
    now = (server.destination, server.endpoint, hosted)
    changed_at = account.changed_at if (account := server.account_of(requester)) else None
    if now != (call.destination, call.endpoint, call.hosted) or (changed_at and changed_at > call.created_at):
        return "its server's address, mode or account changed"
    if call.hosted and server.label != call.server_label:
        return "its server was renamed"  # the provider finds the server by its label
    return ""


def _why_blocked(call: Call, caller: Caller) -> str:
    """What no approval can overcome."""
    assert call.server and call.requester
    if not call.server.allows(call.tool):
        return "This tool is switched off."
    if call.server.per_user and call.requester.is_service:
        return "Each person signs in to this server for themselves, which a service account cannot do."
    if reason := caller.why_blocked(call):
        return reason
    tool = call.find_tool()
    # An approved call lists its server just before it is sent, and so finds out whether the tool is back.
    if not tool or (tool.is_gone and not call.approved_at):
        return "The server no longer offers this tool."
    if tool.is_held:
        return "The server has changed this tool. It is held until the server's owner accepts the change."
    if tool.pin != call.definition or tool.changed_at > call.created_at:
        return "The server changed this tool after the call was proposed."
    if refusal := undeclared.find(call.arguments, tool.input_schema).refusal:
        return refusal
    if call._state.adding and was_denied(call):
        return "The same call was already denied in this turn."
    return ""


def undeclared_marks(call: Call) -> dict[str, Any]:
    """For showing a call. A waiting one may not have been judged since an upgrade, so its basis can lack them."""
    if call.state in Call.UNSENT:
        return find_undeclared(call.arguments, call.find_tool())
    return dict(call.basis.get("undeclared", {}))


def was_denied(call: Call) -> bool:
    denied = _denied(call.run_id)
    return any(call.fingerprint in (each.fingerprint, each.fingerprint_of(each.proposed)) for each in denied)


@Prepared
def _denied(run_id: UUID) -> QuerySet[Call]:
    return Call.objects.filter(run=run_id, state=State.DENIED)


def _apply_verdict(call: Call, facts: Facts, verdict: Verdict, caller: Caller) -> Ruling:
    if verdict.effect == Rule.Effect.DENY:
        return Ruling(State.BLOCKED, f"Blocked by the rule “{verdict.rules[0].name}”.")

    repeat = _why_to_check(call) or caller.why_asked(call)
    may_repeat = bool(repeat or twins.in_doubt(call))
    # A call that was put to a person is never sent just because a rule was loosened.
    is_allowed = verdict.effect == Rule.Effect.ALLOW and not may_repeat and not call.stored_requirements
    asking = verdict.rules if verdict.effect == Rule.Effect.ASK else []
    since = call.restored_at or call.created_at
    expires_at = since + min((rule.expires for rule in asking), default=DEFAULT_EXPIRY)
    is_late = expires_at <= timezone.now()
    # An allowed call may wait for as long as the calls beside it, but a settling has no deadline.
    if is_allowed and not (is_late and call.waits_for_settling):
        return Ruling(State.APPROVED, f"Allowed by the rule “{verdict.rules[0].name}”.")
    if is_late and call.state == State.APPROVED:
        return Ruling(State.EXPIRED, f"It was approved, but could not be sent in time. {call.delay_note}".strip())
    if is_late:
        return Ruling(State.EXPIRED, "It was not approved and sent in time.")

    ruling = Ruling(State.PENDING, "", _count(call, facts, asking), expires_at)
    required = [need.requirement for need in ruling.count.needs]
    if may_repeat:
        ruling.note = repeat
    elif not verdict.doubts and _may_rest_on_a_grant(call, required) and (grant := grants.standing_in(call, required)):
        for requirement in required:
            requirement.received |= grant.covers(requirement)
        ruling.note, ruling.basis["grant"] = f"{grant.user.username} approved it in advance, {grant.scope}.", grant.pk
    if all(requirement.is_met for requirement in required):
        ruling.state = State.APPROVED
        return ruling
    change = previews.CHANGED if call.preview and call.preview.is_change else ""
    shortage = next(filter(None, map(_why_short_of_people, required)), "")
    ruling.note = " ".join(filter(None, [change, ruling.note, shortage]))
    return ruling


def _count(call: Call, facts: Facts, asking: list[Rule]) -> votes.Count:
    required, paths = [], []
    for rule in asking:
        requirement = _requirement(call, facts, rule)
        if rule.has_stages:
            path = stages.Path(rule, [copy(requirement) for _stage in rule.stages])
            path.fill()
            paths.append(path)
            required += path.required
        else:
            required.append(requirement)
    required = required or [Requirement(call=call)]
    count = votes.count(call, required)
    for path in paths:
        path.advance(count)
    if call.confirm_after:
        # The others are counted again, since a vote's discount is the best that it gets from any of them.
        count = votes.count(call, [*required, _confirmation(call, required)])
    return count


def _why_to_check(call: Call) -> str:
    """A call whose work may have been done without Sayso knowing needs a person whatever allows it."""
    if call.was_restored and not call.confirm_after:
        reason = _("Restored from a backup: this call may have run since, and any earlier approvals no longer count.")
    elif call.confirm_after and not call.was_restored:
        reason = _("Its outcome was shown as unknown, but it was never sent. Someone may have done it another way.")
    elif call.confirm_after:
        reason = _("Sayso was down after the approval. If Sayso came back from a snapshot, this call may have run.")
    elif Hold.covers(call.run.chat_id) and not twins.only_reads(call):
        reason = _("Sayso is on hold after a restore, and may have forgotten making this call already.")
    else:
        return ""
    return _("%(reason)s Check in %(server)s before you approve it.") % {"reason": reason, "server": call.server_label}


def _confirmation(call: Call, required: list[Requirement]) -> Requirement:
    """One new vote, from the requester if their say-so is needed in any case, and otherwise from a reviewer."""
    reached = [need for need in required if need.is_reached]
    asked = min(reached, key=lambda need: (bool(need.group_name), -need.stage))
    people = ("group", "group_name", "asks_manager", "manager", "manager_name", "added_group", "added_name")
    return Requirement(
        call=call,
        rule_key=Requirement.CONFIRMATION,
        rule_name="Confirmation after time away" if call.was_restored else "Confirmation after a delay",
        **{name: getattr(asked, name) for name in (*people, "escalated_at", "self_approval")},
    )


def _may_rest_on_a_grant(call: Call, required: list[Requirement]) -> bool:
    """Only from the start, and never as the thing that sends a waiting call when its reviewers' rule goes."""
    if call._state.adding:
        return True
    return "grant" in call.basis and (call.state != State.PENDING or any(each.group_name for each in required))


def _why_short_of_people(requirement: Requirement) -> str:
    requester = requirement.call.requester
    assert requester
    if requirement.stage or requirement.asks_manager or requirement.added_group_id:
        return f"{stages.why_stuck(requirement)} The admins are told." if requirement.is_stuck else ""
    if requirement.group:
        if stages.is_short_of_people(requirement, counted=set()):
            return f"{requirement.group_name} has too few people who may approve it; an admin can add more."
    elif not requirement.group_name and requester.is_service and not speakers_of(requester.pk).exists():
        if requester.owners:
            return f"Nobody can approve it: {requester.owners}, which owns {requester}, has no active people."
        return f"Nobody can approve it: the group that owned {requester} was deleted. An admin can name another."
    return ""


def _requirement(call: Call, facts: Facts, rule: Rule) -> Requirement:
    return Requirement(
        call=call,
        rule_key=rule.key,
        rule_name=rule.name,
        when=rule.when,
        group=rule.reviewers,
        group_name=rule.reviewers.name if rule.reviewers else "",
        approvals=rule.approvals,
        self_approval=rule.self_approval,
        require_note=rule.require_note,
        in_slack=rule.in_slack,
        totals=totals_read(rule.when, facts, rule.scope),
    )


@Remembered
def rules_on(server: Server) -> QuerySet[Rule]:
    return Rule.objects.bearing_on(server)
