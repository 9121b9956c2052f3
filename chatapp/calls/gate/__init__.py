"""The gate. Every call passes it when it is proposed, on each vote, and again just before it is sent.

`rulings` judges, and this module acts on that. Each function here runs inside its caller's transaction.
"""

from datetime import datetime, timedelta
from operator import attrgetter
from uuid import UUID

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from chatapp import jobs
from chatapp.accounts.models import User
from chatapp.audit.actions import record
from chatapp.calls import states
from chatapp.calls.gate import previews, twins
from chatapp.calls.gate.rulings import Ruling, rule_on
from chatapp.calls.gate.votes import Need
from chatapp.calls.models import Call, Requirement, seals
from chatapp.calls.models.calls import for_the_gate
from chatapp.calls.sending import lost_sessions, questions
from chatapp.hold import notes
from chatapp.lib import locks, rows
from chatapp.lib.prepared import Prepared

State = Call.State
# A sender that was frozen for longer must not send: from `GRACE` on, its call can be unknown, settled and made anew.
SEND_WITHIN = timedelta(seconds=20)

_ASKED = ("group_id", "added_group_id", "manager_id")
_terms = attrgetter("rule_key", "when", "revision", "escalates_at", "is_stuck", *_ASKED, *seals.TERMS, *seals.PATH)


def load(pk: UUID) -> Call:
    """Lock the call, and read it. Raises Call.DoesNotExist."""
    states.lock(pk)
    if call := for_the_gate.first(pk):
        return call
    raise Call.DoesNotExist


def admit(call: Call) -> None:
    """Store a proposed call, in the state that the rules give it."""
    ruling = rule_on(call)
    call.state, call.note, call.expires_at, call.basis = ruling.state, ruling.note, ruling.expires_at, ruling.basis
    call.session_was_lost = lost_sessions.is_known_lost(call)
    _store_needs(ruling)
    states.create(call)
    previews.start(call)


def review(call: Call, actor: User | None = None, *, is_sending: bool = False) -> None:
    """Move an unsent call to where today's rules, votes and settings put it. End a question that leads nowhere."""
    if call.state == State.NEEDS_INPUT:
        _withdraw_if_refused(call)
    if call.state not in Call.UNSENT:
        return
    ruling = rule_on(call, is_sending=is_sending)
    if ruling.state in Call.UNSENT:
        _store_ruling(call, ruling)
        _mark_votes(call, ruling)
    if ruling.state != call.state:
        states.move(call, ruling.state, actor, note=ruling.note, basis=ruling.basis or call.basis)
    previews.start(call)


def claim(batch: list[Call]) -> bool:
    """Check approved calls once more and, if all may still go, mark them running. Commit this, then send, once."""
    states.lock_twins(batch)
    for call in batch:
        review(call, is_sending=True)
    if any(call.state != State.APPROVED or call.waits_for_settling or previews.is_unconfirmed(call) for call in batch):
        return False
    now = timezone.now()

    def start(call: Call) -> bool:
        return states.move(call, State.RUNNING, started_at=now, deadline=call.next_deadline(), attempts=1)

    if len(batch) == 1:
        return start(batch[0])
    with locks.transaction():
        if not (is_claimed := all(map(start, batch))):
            transaction.set_rollback(True)  # Nothing will be sent, so none of the batch may stay claimed.
    return is_claimed


def note_claim(batch: list[Call]) -> bool:
    """Between a claim's commit and the first byte, note it outside the database. Send nothing if this gives False."""
    try:
        if not all(map(twins.only_reads, batch)):  # A read that is forgotten does no harm.
            notes.write()
    except notes.Restored:
        jobs.submit("hold_if_restored")  # In this process, since the note may be on this machine alone.
        return False
    # Since the claim, the database may have been put back, or a hold may have begun and taken these calls back.
    return set(_claimed([call.pk for call in batch], timezone.now())) == {(call.pk, call.revision) for call in batch}


@Prepared
def _claimed(pks: list[UUID], now: datetime) -> QuerySet[Call, tuple[UUID, int]]:
    """With those past their deadline. Their sender will find that `SEND_WITHIN` is over, and report them as unsent."""
    is_claimed = Q(state=State.RUNNING) | Q(deadline__lte=now, started_at__isnull=False)
    return Call.objects.filter(is_claimed, pk__in=pks).order_by().values_list("pk", "revision")


def resume(call: Call, actor: User | None = None) -> bool:
    """Mark a call running again, now that its server's question is answered, if it may still go. Otherwise end it."""
    states.lock_twins([call])
    if call.state != State.NEEDS_INPUT or _withdraw_if_refused(call, is_sending=True) or previews.is_unconfirmed(call):
        return False
    return states.move(call, State.RUNNING, actor, deadline=call.next_deadline())


def _withdraw_if_refused(call: Call, *, is_sending: bool = False) -> bool:
    """End a call that waits on a question, if it could not go on. Returns whether it was ended."""
    if questions.expire_if_late(call):
        return True
    ruling = rule_on(call, is_sending=is_sending)
    if ruling.state == State.APPROVED:
        return False
    note = "Withdrawn: it needs another approval now." if ruling.state == State.PENDING else ruling.note
    questions.drop(call, State.EXPIRED if ruling.state == State.EXPIRED else State.CANCELLED, note)
    return True


def claim_again(call: Call) -> bool:
    """Whether a running call that is safe to repeat may be sent once more, under the approval that it has."""
    states.lock_twins([call])
    if call.state != State.RUNNING or not call.run.is_open:
        return False
    if rule_on(call, is_sending=True).state != State.APPROVED:
        return False
    return is_repeatable(call) and states.repeat(call, call.next_deadline())


def is_repeatable(call: Call) -> bool:
    """What reviewers approved once is not sent twice on the word of its requester alone."""
    server = call.server
    if not server or not server.may_repeat(call.tool) or call.questions.exists():
        return False
    return not server.owner_id or bool(server.shared_twins()) or not call.requirements.exclude(group_name="").exists()


def _store_ruling(call: Call, ruling: Ruling) -> None:
    """Keep what the card and the queue show in step with the ruling."""
    stored, needs = call.stored_requirements, ruling.count.needs
    has_same_terms = list(map(_terms, stored)) == [_terms(need.requirement) for need in needs]
    if has_same_terms:
        _store_counts(call, stored, needs)
        if (call.note, call.expires_at, call.basis) == (ruling.note, ruling.expires_at, ruling.basis):
            return
    required = [need.requirement for need in needs]
    if states.audience(stored) - states.audience(required):
        states.announce(call)  # to those who lose it
    sealed = seals.rules(call)
    rows.change(call, note=ruling.note, expires_at=ruling.expires_at, basis=ruling.basis)
    if not has_same_terms:
        call.requirements.all().delete()
        _store_needs(ruling)
    if seals.rules(call) != sealed:
        record(_name_of_change(stored, required), call)
    states.announce(call)


def _name_of_change(before: list[Requirement], after: list[Requirement]) -> str:
    if [need.rule_key for need in before] != [need.rule_key for need in after]:
        return "call.reviewed"
    changes = [(old, new) for old, new in zip(before, after, strict=True) if new.stage and _terms(old) != _terms(new)]
    if any(new.escalated_at and new.escalated_at != old.escalated_at for old, new in changes):
        return "call.escalated"
    if any(new.received > old.received for old, new in changes):
        return "call.advanced"
    return "call.rerouted" if changes else "call.reviewed"


def _store_counts(call: Call, stored: list[Requirement], needs: list[Need]) -> None:
    """For requirements whose terms are as they were."""
    voters = call.counted_voters
    for requirement, need in zip(stored, needs, strict=True):
        if requirement.totals != need.requirement.totals:
            rows.change(requirement, totals=need.requirement.totals)
            states.announce(call)
        before, now = voters[requirement.pk], set(need.voters)
        if (requirement.received, before) != (need.requirement.received, now):
            rows.change(requirement, received=need.requirement.received)
            if lost := before - now:
                requirement.voters.remove(*lost)
            _add_voters(requirement, now - before)
            states.announce(call)


def _mark_votes(call: Call, ruling: Ruling) -> None:
    """Keep the record of which approvals count."""
    changed = {vote: discount for vote, discount in ruling.count.discounts.items() if vote.discount != discount}
    for vote, discount in changed.items():
        vote.discount = discount
        vote.save(update_fields=["discount"])
    if changed:
        record("call.recounted", call)
        states.announce(call)


def _store_needs(ruling: Ruling) -> None:
    for need in ruling.count.needs:
        _add_voters(rows.insert(need.requirement), set(need.voters))


def _add_voters(requirement: Requirement, user_ids: set[int]) -> None:
    rows.insert_all([Requirement.voters.through(requirement_id=requirement.pk, user_id=pk) for pk in user_ids])
