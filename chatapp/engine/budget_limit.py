"""How a turn ends when a budget is used up while it runs, or can no longer count its model.

The model gets no new calls. Those that it has asked for already are decided and run as usual, and it is asked once
more, without tools, so that it hears how they ended.
"""

from chatapp.calls.models import Call
from chatapp.chats.models import Response, Turn
from chatapp.usage import budgets

WITHDRAWN = "Withdrawn: a monthly budget allows no more spending."
LAST_WORD = "A monthly budget allows no more spending, so the model was asked to finish without more tools."


def why_stopped(turn: Turn) -> str:
    return budgets.why_stopped(turn.conversation.owner, turn.model) if turn.model else ""


def owes_answers(turn: Turn) -> bool:
    """Whether the model has yet to hear of a call. Of withdrawn ones it hears with the next message, as after Stop."""
    last = turn.responses.filter(state=Response.State.COMPLETE).last()
    return bool(last and last.proposals.exclude(call__state=Call.State.CANCELLED).exists())
