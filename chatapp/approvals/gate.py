"""The gate. Every call passes it when it is proposed, on each vote, and again just before it is sent.

Each function here runs inside its caller's transaction.
"""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

from django.conf import settings
from django.utils import timezone

from chatapp.accounts.models import User
from chatapp.conversations import calls
from chatapp.conversations.models import Call, Requirement
from chatapp.policy.models import DEFAULT_EXPIRY, Rule
from chatapp.policy.verdicts import Facts, judge
from chatapp.servers.models import Server
from chatapp.servers.modes import is_hosted

State = Call.State
GRACE = timedelta(seconds=30)  # lets the sender report its own timeout before the sweep does


@dataclass
class Ruling:
    state: str
    note: str = ""
    requirements: list[Requirement] = field(default_factory=list)
    expires_at: datetime | None = None


def admit(call: Call) -> None:
    """Store a proposed call, in the state that the rules give it."""
    ruling = _rule_on(call)
    call.state, call.note, call.expires_at = ruling.state, ruling.note, ruling.expires_at
    Requirement.objects.bulk_create(ruling.requirements)
    calls.create(call)


def review(call: Call, actor: User | None = None) -> None:
    """Move an unsent call to where today's rules, votes and settings put it."""
    if call.state not in Call.UNSENT:
        return
    ruling = _rule_on(call)
    if ruling.state in Call.UNSENT:
        _restate(call, ruling)
    if ruling.state != call.state:
        calls.move(call, ruling.state, actor, note=ruling.note)


def claim(batch: list[Call]) -> bool:
    """Check approved calls once more and, if all may still go, mark them running. Commit this, then send, once."""
    for call in batch:
        review(call)
    if any(call.state != State.APPROVED for call in batch):
        return False
    now = timezone.now()
    deadline = now + timedelta(seconds=settings.CALL_TIMEOUT) + GRACE
    return all(calls.move(call, State.RUNNING, started_at=now, deadline=deadline) for call in batch)


def _rule_on(call: Call) -> Ruling:
    if obstacle := _obstacle(call):
        return Ruling(State.CANCELLED, f"Withdrawn: {obstacle}.")
    assert call.server
    if not call.server.allows(call.tool):
        return Ruling(State.BLOCKED, "This tool is switched off.")
    twins = Call.objects.filter(fingerprint=call.fingerprint).exclude(pk=call.pk)
    if call._state.adding and twins.filter(turn=call.turn, state=State.DENIED).exists():
        return Ruling(State.BLOCKED, "The same call was already denied in this turn.")

    facts = Facts(call.server.pk, call.server.endpoint, call.tool)
    verdict = judge(Rule.objects.select_related("server", "reviewers"), facts)
    if verdict.effect == Rule.Effect.DENY:
        return Ruling(State.BLOCKED, f"Blocked by the rule “{verdict.rules[0].name}”.")

    expires_at = call.created_at + min((rule.expires for rule in verdict.rules), default=DEFAULT_EXPIRY)
    if expires_at <= timezone.now():
        return Ruling(State.EXPIRED, "It was not approved and sent in time.")

    in_doubt = twins.filter(state=State.UNKNOWN).exists()
    if verdict.effect == Rule.Effect.ASK:
        needs = [_requirement(call, rule) for rule in verdict.rules] or [Requirement(call=call)]
    elif in_doubt or call.requirements.exists():
        # A call that was put to a person is never sent just because a rule was loosened.
        needs = [Requirement(call=call)]
    else:
        return Ruling(State.APPROVED, f"Allowed by the rule “{verdict.rules[0].name}”.", expires_at=expires_at)

    # Votes are counted afresh, so one by someone who has since lost the right to give it no longer counts.
    votes = call.decisions.filter(revision=call.revision, approve=True).prefetch_related("user__groups")
    for need in needs:
        need.received = sum(1 for vote in votes if vote.user and need.admits(vote.user, call.requester_id))
    if all(need.is_met for need in needs):
        return Ruling(State.APPROVED, "", needs, expires_at)
    note = "An identical call may already have run: its outcome is unknown." if in_doubt else ""
    return Ruling(State.PENDING, note, needs, expires_at)


def _obstacle(call: Call) -> str:
    """What was approved is this call, as this person, to this destination."""
    requester, server, turn = call.requester, call.server, call.turn
    if not requester or not requester.is_active:
        return "its requester's account is closed"
    if not turn or not turn.model:
        return "its chat or model was removed"
    if not server or not Server.objects.usable_by(requester).filter(pk=server.pk).exists():
        return "its server is no longer available"
    if not turn.conversation.servers.filter(pk=server.pk).exists():
        return "its server was switched off for this chat"
    if server.destination != call.destination or is_hosted(server, turn.model.provider) != call.hosted:
        return "its server's address, mode or account changed"
    return ""


def _requirement(call: Call, rule: Rule) -> Requirement:
    return Requirement(
        call=call,
        rule_name=rule.name,
        group=rule.reviewers,
        group_name=rule.reviewers.name if rule.reviewers else "",
        approvals=rule.approvals,
        self_approval=rule.self_approval,
    )


def _restate(call: Call, ruling: Ruling) -> None:
    """Keep what the card and the queue show in step with the ruling."""

    def terms(need: Requirement) -> tuple[object, ...]:
        return need.rule_name, need.group_id, need.group_name, need.approvals, need.self_approval, need.received

    before = (call.note, call.expires_at, [terms(need) for need in call.requirements.all()])
    if before == (ruling.note, ruling.expires_at, [terms(need) for need in ruling.requirements]):
        return
    calls.announce(call)  # to those who lose it
    call.note, call.expires_at = ruling.note, ruling.expires_at
    call.save(update_fields=["note", "expires_at"])
    call.requirements.all().delete()
    Requirement.objects.bulk_create(ruling.requirements)
    calls.announce(call)
