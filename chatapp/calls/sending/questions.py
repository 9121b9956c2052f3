"""A call that waits for its requester to answer its server."""

import json
from datetime import timedelta
from typing import Any

from django.utils import timezone

from chatapp import live
from chatapp.accounts.models import User
from chatapp.audit.actions import record
from chatapp.calls import states
from chatapp.calls.models import Call, Question
from chatapp.calls.models.runs import LONGEST_WAIT
from chatapp.lib import locks
from chatapp.lib.digest import digest
from chatapp.live import topics
from chatapp.servers.mcp.elicitation import Inquiry, Kind

State = Call.State
LONGEST_HOLD = timedelta(minutes=5)
MOST_QUESTIONS = 10
UNANSWERED = "Its server asked a question that nobody answered in time."
UNDELIVERED = "Its server's question was answered, but the answer could not be sent in time."


@locks.transaction()
def ask(call: Call, inquiry: Inquiry) -> Question | None:
    """None if nobody will be asked: the run is over, or the server has asked too often."""
    states.refresh(call)
    if call.state != State.RUNNING or not call.run.is_open:
        return None
    if call.questions.count() >= MOST_QUESTIONS:
        return None
    until = timezone.now() + (LONGEST_HOLD if inquiry.kind == Kind.HELD else LONGEST_WAIT)
    question = Question.objects.create(
        call=call,
        kind=inquiry.kind,
        requests=json.dumps(inquiry.requests),
        state={"value": inquiry.state},
        expires_at=min(until, call.expires_at or until),
    )
    states.move(call, State.NEEDS_INPUT, deadline=None)
    return question


def keep_answers(question: Question, answers: dict[str, Any], user: User | None) -> None:
    question.answers = answers
    question.save(update_fields=["answers"])
    actions = [answer["action"] for answer in answers.values()]
    record("call.answered", question.call, user, question=question.pk, actions=actions, answers=digest(answers))


def expire_if_late(call: Call) -> bool:
    """For a call that is locked and waits on a question. Returns whether that wait was ended."""
    question = call.last_question
    if not question or question.expires_at > timezone.now():
        return False
    drop(call, State.EXPIRED, UNANSWERED if question.answers is None else f"{UNDELIVERED} {call.delay_note}".strip())
    return True


@locks.transaction()
def drop(call: Call, state: str, note: str, actor: User | None = None) -> None:
    """End the wait with no answer. A server that holds the connection is told so, and its call runs to its end."""
    states.refresh(call)
    question = call.questions.last()
    if call.state != State.NEEDS_INPUT or not question:
        return
    if not question.is_held:
        states.move(call, state, actor, note=note)
        return
    keep_answers(question, {key: {"action": "cancel"} for key in question.asked}, actor)
    states.move(call, State.RUNNING, actor, deadline=call.next_deadline())
    live.publish(topics.call(call.pk), "answered")
