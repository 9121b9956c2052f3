"""An agent's part in the conversation on its call: it is given the reviewers' questions, and answers with a note."""

import json
from uuid import UUID

from chatapp.accounts.models import Token
from chatapp.calls import gate
from chatapp.calls.models import Call, Comment
from chatapp.calls.review import comments
from chatapp.gateway.models import AgentCall
from chatapp.lib import locks

ADDED = "Your note is on the call's card, marked as an agent's words."
REPEATED = "You sent this note before, so it was not added again. To answer a later question, use other words."
TOO_LATE = "Your note was not added, because the call no longer waits for approval."


@locks.transaction()
def add_note(agent: Token, call_id: UUID, text: str) -> str:
    """Gives what to tell the agent. A request may be sent again, so a note is known by its words."""
    call = gate.load(call_id)
    if any(each.by_agent and each.text == text for each in call.stored_comments):
        return REPEATED if call.state == Call.State.PENDING else ""
    if call.state != Call.State.PENDING:
        return TOO_LATE
    comments.write_as_agent(call, agent, text, AgentCall.objects.get(pk=call_id).last_question_given)
    return ADDED


def note_given(call_id: UUID, comment_id: int) -> None:
    AgentCall.objects.filter(pk=call_id, last_question_given__lt=comment_id).update(last_question_given=comment_id)


def note_lost(call_id: UUID, comment_id: int, given_before: int) -> None:
    AgentCall.objects.filter(pk=call_id, last_question_given=comment_id).update(last_question_given=given_before)


def in_words(questions: list[Comment]) -> list[str]:
    """As JSON strings, one to a line, so that a reviewer's words cannot pass for Sayso's."""
    return [f"Question from {_quoted(each.username)}: {_quoted(each.text)}" for each in questions]


def _quoted(text: str) -> str:
    quoted = json.dumps(text, ensure_ascii=False)
    return quoted.translate({code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)})  # These end a line too.
