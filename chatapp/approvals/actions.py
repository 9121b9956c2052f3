from uuid import UUID

from django.db import transaction
from django.utils import timezone

from chatapp.accounts.models import User
from chatapp.approvals import gate, queue
from chatapp.approvals.models import Decision
from chatapp.audit.actions import record
from chatapp.conversations import calls
from chatapp.conversations.models import Call
from chatapp.lib.digest import digest
from chatapp.lib.errors import Conflict, Forbidden
from chatapp.lib.text import tidy

State = Call.State
LONGEST_REASON = 2_000


@transaction.atomic
def decide(call: Call, user: User, *, approve: bool, reason: str = "", revision: int | None = None) -> None:
    """Record one vote. `revision` is the one that the voter saw. A denial ends the call; the model is told why."""
    reason = tidy(reason, "The reason", LONGEST_REASON)
    call.refresh_from_db()
    if call.state != State.PENDING:
        raise Conflict(_too_late(call))
    if not any(need.admits(user, call.requester_id) for need in call.requirements.all()):
        raise Forbidden("This call is not yours to decide.")
    if call.decisions.filter(user=user, revision=call.revision).exists():
        raise Conflict("You have already approved this call. It waits for someone else.")
    if (1 if revision is None else revision) != call.revision:
        raise Conflict("The arguments are not the revision that you saw. Look at them again.")

    Decision.objects.create(
        call=call, user=user, username=user.username, revision=call.revision, approve=approve, reason=reason
    )
    record("call.vote", call, user, approve=approve, revision=call.revision, reason=digest(reason))
    if approve:
        calls.announce(call)
        gate.review(call, user)
    else:
        calls.move(call, State.DENIED, user, note=f"Denied by {user.username}.", reason=reason)


def _too_late(call: Call) -> str:
    last = call.decisions.last()
    if last and call.state not in (State.BLOCKED, State.EXPIRED, State.CANCELLED):
        return f"This call is already decided: {last} it."
    return f"This call is no longer waiting. {call.note}"


@transaction.atomic
def withdraw(call: Call, user: User) -> None:
    call.refresh_from_db()
    if call.requester_id != user.pk:
        raise Forbidden("Only the person who asked can withdraw a call.")
    if not calls.move(call, State.CANCELLED, user, note=f"Withdrawn by {user.username}."):
        raise Conflict(_too_late(call))


@transaction.atomic
def settle(call: Call, user: User, *, ran: bool, reason: str = "") -> None:
    """Record what a person found out about a call whose outcome was unknown. Nothing is sent."""
    reason = tidy(reason, "The reason", LONGEST_REASON)
    call.refresh_from_db()
    if call.state != State.UNKNOWN:
        raise Conflict(f"The outcome of this call is not in doubt. {call.note if call.settled else ''}".strip())
    if not queue.to_settle(user).filter(pk=call.pk).exists():
        raise Forbidden("This call is not yours to settle.")
    note = f"Settled by {user.username}: it {'ran' if ran else 'did not run'}."
    record("call.settled", call, user, ran=ran, reason=digest(reason))
    calls.move(call, State.SUCCEEDED if ran else State.FAILED, user, note=note, reason=reason, settled=True)


def review_open_calls(*, only_overdue: bool = False) -> None:
    """After a rule, server or account changed, or time passed. The check before sending is the guarantee."""
    unsent = Call.objects.unsent()
    if only_overdue:
        unsent = unsent.filter(expires_at__lte=timezone.now())
    for pk in list(unsent.values_list("pk", flat=True)):
        _review(pk)


@transaction.atomic
def _review(pk: UUID) -> None:
    gate.review(Call.objects.get(pk=pk))
