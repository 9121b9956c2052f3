"""Looking at open calls again: after a change to what they were judged by, and when their time has run out."""

import logging
from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet, Subquery
from django.utils import timezone

from chatapp import jobs
from chatapp.calls import gate, limits, states, unavailable_servers
from chatapp.calls.gate import grants, reading_ahead
from chatapp.calls.models import Call, Question, Requirement
from chatapp.calls.sending import questions
from chatapp.lib import locks
from chatapp.lib.prepared import remembering
from chatapp.policy.models import DEFAULT_EXPIRY, Rule
from chatapp.policy.verdicts import covers_tool

State = Call.State
WAITING = (*Call.UNSENT, State.NEEDS_INPUT)

logger = logging.getLogger(__name__)


def review_open_calls() -> None:
    """After a rule, server or account changed. The check before sending is the guarantee.

    The work grows with the waiting calls, so it is done in the background.
    """
    grants.drop_lapsed()
    limits.follow_rules()
    _review_each(Call.objects.filter(state__in=WAITING))


def review_calls_of(user_id: str) -> None:
    """After a change that can affect no one else's calls, of which thousands may wait."""
    _review_each(Call.objects.filter(requester=int(user_id), state__in=WAITING))
    unavailable_servers.review(int(user_id))


def review_calls_under_limits(user_id: str) -> None:
    """Those whose ruling can change when another of their requester's calls begins or ceases to count.

    Under a rule that reads `total`, `count` or `recent`, this follows each approval. Its work grows with the
    requester's waiting calls of that rule's tools.
    """
    rules = [rule for rule in limits.rules_for(int(user_id)) if not rule.scope.is_shared]
    _review_each(_of_tools(rules, Call.objects.filter(requester=int(user_id), state=State.PENDING)))


def review_shared_total(total: str) -> None:
    """The same for anyone's call. `total` is one of its `limits.shared_totals`.

    It reads every waiting call of those tools, and its rulings grow with the calls that share the total.
    """
    with remembering():
        rules = [rule for rule in limits.rules_for(limits.NOBODY) if rule.scope.is_shared]
        pending = _of_tools(rules, Call.objects.filter(state=State.PENDING)).only("tool", "arguments_json")
        affected = [call.pk for call in pending if total in limits.shared_totals(call)]
    for pk in affected:
        review_one(pk)


def _of_tools(rules: list[Rule], calls: QuerySet[Call]) -> QuerySet[Call]:
    if not rules:
        return calls.none()
    tools = calls.order_by().values_list("tool", flat=True).distinct()
    return calls.filter(tool__in=[tool for tool in tools if any(covers_tool(rule, tool) for rule in rules)])


def _review_each(calls: QuerySet[Call]) -> None:
    for pk in list(calls.values_list("pk", flat=True)):
        review_one(pk)


def review_one(pk: UUID) -> bool:
    """False after a fault. That call stays unsent until it expires, and must not hold up the others."""
    try:
        reading_ahead.of_stored(pk)
        with locks.transaction():
            gate.review(gate.load(pk))
    except Exception as error:
        if jobs.will_pass(error):
            raise
        logger.exception("call=%s could not be reviewed", pk)
        return False
    return True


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
    """The gate expires it. One that the gate cannot judge expires all the same."""
    if review_one(pk):
        return
    with locks.transaction():
        states.lock(pk)
        for call in Call.objects.unsent().filter(pk=pk):
            states.move(call, State.EXPIRED, note=f"It expired. {jobs.FAULT}")


def calls_to_escalate() -> list[UUID]:
    due = Requirement.objects.filter(escalates_at__lte=timezone.now()).order_by()
    return list(due.values_list("call", flat=True).distinct())


def escalate_calls() -> None:
    """The gate escalates them. One that it cannot judge is left to expire, or it would be tried at every sweep."""
    for pk in calls_to_escalate():
        if not review_one(pk):
            _leave_unescalated(pk)


@locks.transaction()
def _leave_unescalated(pk: UUID) -> None:
    states.lock(pk)
    Requirement.objects.filter(call=pk).update(escalates_at=None)


def asking_calls() -> QuerySet[Call]:
    latest = Question.objects.filter(call=OuterRef("pk")).order_by("-id").values("expires_at")[:1]
    asking = Call.objects.filter(state=State.NEEDS_INPUT).alias(answer_by=Subquery(latest))
    return asking.filter(answer_by__lte=timezone.now())


@locks.transaction()
def expire_question(call_id: str) -> None:
    states.lock(UUID(call_id))
    for call in asking_calls().filter(pk=call_id):
        questions.expire_if_late(call)
