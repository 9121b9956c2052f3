from chatapp.calls.models.calls import Call, ResultFile
from chatapp.calls.models.comments import Comment
from chatapp.calls.models.decisions import Decision, Grant
from chatapp.calls.models.meters import Meter, Subtotal
from chatapp.calls.models.previews import Preview
from chatapp.calls.models.requirements import Requirement
from chatapp.calls.models.runs import Question, Run, UnavailableServer

__all__ = [
    "Call",
    "Comment",
    "Decision",
    "Grant",
    "Meter",
    "Preview",
    "Question",
    "Requirement",
    "ResultFile",
    "Run",
    "Subtotal",
    "UnavailableServer",
]
