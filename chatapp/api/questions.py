"""A requester's part in a call that is under way."""

from datetime import datetime
from typing import Any, Literal
from uuid import UUID

from ninja import Field, Router

from chatapp.api.calls import CallOut, call_out, visible_call
from chatapp.api.requests import ApiRequest, Body, Schema
from chatapp.calls.sending import answering

router = Router()


class QuestionOut(Schema):
    id: int = Field(description="Send this as `question` with your answer.")
    requests: dict[str, dict[str, Any]] = Field(validation_alias="asked", description="What the server asks, by key.")
    expires_at: datetime


class Answer(Body):
    question: int = Field(description="The `id` from `GET calls/{id}/question`.")
    action: Literal["accept", "decline", "cancel"]
    contents: dict[str, dict[str, Any]] = Field(
        {},
        description="Each form's values, under the key that the form has in `requests`. A name that the form does not "
        "have gets 422.",
    )


@router.get("calls/{uuid:pk}/question", response=QuestionOut, summary="Read what the server asks")
def show(request: ApiRequest, pk: UUID) -> Any:
    """This is for a call whose state is `needs_input`."""
    return answering.open_question(visible_call(request, pk), request.auth)


@router.post("calls/{uuid:pk}/answer", response=CallOut, summary="Answer what the server asks")
def answer(request: ApiRequest, pk: UUID, body: Answer) -> Any:
    """This is for a call whose state is `needs_input`."""
    call = visible_call(request, pk)
    answering.answer(call, request.auth, body.question, body.action, body.contents)
    return call_out(call, request.auth)


@router.post("calls/{uuid:pk}/cancel", response={202: CallOut}, summary="Cancel your running call")
def cancel(request: ApiRequest, pk: UUID) -> Any:
    call = visible_call(request, pk)
    answering.cancel(call, request.auth)
    return call_out(call, request.auth)
