"""An agent's part in the conversation on its call: it is given the reviewers' questions, and answers with a note."""

import json
from dataclasses import asdict, dataclass
from uuid import UUID

from chatapp.accounts.models import Token
from chatapp.calls import gate
from chatapp.calls.models import Call, Comment
from chatapp.calls.review import comments
from chatapp.gateway.models import AgentCall
from chatapp.lib import locks, rows

ADDED = "Your note is on the call's card, marked as an agent's words."
REPEATED = "You have just sent this note, so it was not added again."
FULL = "Your note was not added, because this call takes no more notes. Wait without one."
TOO_LATE = "Your note was not added, because the call no longer waits for approval."


@dataclass(frozen=True)
class Marks:
    """How far the agent has read. `AgentCall` says what each means."""

    last_question_given: int = 0
    question_to_answer: int = 0


@locks.transaction()
def add_note(agent: Token, call_id: UUID, text: str) -> str:
    """Gives what to tell the agent. A request may be sent again: the same words with no question between are one."""
    call = gate.load(call_id)
    row = AgentCall.objects.get(pk=call_id)
    notes = [each.text for each in call.stored_comments if each.by_agent]
    if notes[-1:] == [text] and not row.question_to_answer:
        return REPEATED if call.state == Call.State.PENDING else ""
    if call.state != Call.State.PENDING:
        return TOO_LATE
    if not comments.has_room(call, is_question=False):
        return FULL
    comments.write_as_agent(call, agent, text, row.question_to_answer)
    rows.change(row, last_question_given=max(row.last_question_given, row.question_to_answer), question_to_answer=0)
    return ADDED


def questions_for(call: Call, marks: Marks) -> list[Comment]:
    """The open ones, and any that the agent has not been given: a person's comment need not have answered those."""
    asked = [each for each in call.stored_comments if each.is_question]
    return [each for each in asked if each.is_open or each.pk > marks.last_question_given]


def move_marks(call_id: UUID, before: Marks, after: Marks) -> None:
    """It does nothing if another request of the agent has moved them meanwhile."""
    AgentCall.objects.filter(pk=call_id, **asdict(before)).update(**asdict(after))


def in_words(questions: list[Comment]) -> list[str]:
    """As JSON strings, one to a line, so that a reviewer's words cannot pass for Sayso's."""
    return [f"Question from {_quoted(each.username)}: {_quoted(each.text)}" for each in questions]


def _quoted(text: str) -> str:
    quoted = json.dumps(text, ensure_ascii=False)
    return quoted.translate({code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)})  # These end a line too.
