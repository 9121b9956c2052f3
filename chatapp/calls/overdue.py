"""Ending the calls whose time has run out."""

import logging
from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet, Subquery
from django.utils import timezone

from chatapp import jobs
from chatapp.calls import gate, states
from chatapp.calls.models import Call, Question
from chatapp.calls.sending import questions
from chatapp.lib import locks
from chatapp.policy.models import DEFAULT_EXPIRY

State = Call.State
UNDELIVERED = "Its server's question was answered, but the answer could not be sent in time."

logger = logging.getLogger(__name__)


@locks.policy()
def after_restart() -> None:
    """Nobody waits any more for the answers of the direct calls that were running."""
    for call in Call.objects.filter(state=State.NEEDS_INPUT):
        if (question := call.questions.last()) and question.is_held:
            questions.drop(call, State.CANCELLED, "")  # It counts as running, on a connection that is gone.
    Call.objects.filter(state=State.RUNNING, hosted=False).update(deadline=timezone.now())


def running_calls() -> QuerySet[Call]:
    return Call.objects.filter(state=State.RUNNING, deadline__lte=timezone.now())


@locks.transaction()
def mark_unknown(call_id: str) -> None:
    states.lock(UUID(call_id))
    for call in running_calls().filter(pk=call_id):
        states.move(call, State.UNKNOWN, note="Sayso was restarted, or time ran out, before an answer came.")


def unsent_calls() -> list[UUID]:
    """An allowed call has no expiry of its own, but does not wait for ever for another call to be settled."""
    now = timezone.now()
    expired = Call.objects.unsent().filter(expires_at__lte=now)
    allowed = Call.objects.filter(state=State.APPROVED, expires_at=None, created_at__lte=now - DEFAULT_EXPIRY)
    stuck = allowed.filter(Exists(Call.objects.filter(run=OuterRef("run"), state=State.UNKNOWN)))
    return [*expired.values_list("pk", flat=True), *stuck.values_list("pk", flat=True)]


def expire_calls() -> None:
    """One after another, since thousands can expire while Sayso is stopped."""
    jobs.do_each(_expire, unsent_calls())


def _expire(pk: UUID) -> None:
    try:
        with locks.transaction():
            gate.review(gate.load(pk))
    except Exception as error:
        if jobs.will_pass(error):
            raise
        logger.exception("call=%s could not be reviewed, and expires all the same", pk)
        with locks.transaction():
            states.lock(pk)
            for call in Call.objects.unsent().filter(pk=pk):
                states.move(call, State.EXPIRED, note=f"It expired. {jobs.FAULT}")


def asking_calls() -> QuerySet[Call]:
    latest = Question.objects.filter(call=OuterRef("pk")).order_by("-id").values("expires_at")[:1]
    asking = Call.objects.filter(state=State.NEEDS_INPUT).alias(answer_by=Subquery(latest))
    return asking.filter(answer_by__lte=timezone.now())


@locks.transaction()
def expire_question(call_id: str) -> None:
    states.lock(UUID(call_id))
    for call in asking_calls().filter(pk=call_id):
        if call.questions.latest("id").answers is None:
            questions.drop(call, State.EXPIRED, questions.UNANSWERED)
        else:
            questions.drop(call, State.EXPIRED, f"{UNDELIVERED} {call.delay_note}".strip())
