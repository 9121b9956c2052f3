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
    id: int
    requests: dict[str, dict[str, Any]] = Field(validation_alias="asked")
    expires_at: datetime


class Answer(Body):
    question: int
    action: Literal["accept", "decline", "cancel"]
    contents: dict[str, dict[str, Any]] = {}


@router.get("calls/{uuid:pk}/question", response=QuestionOut, summary="Read what the server asks")
def show(request: ApiRequest, pk: UUID) -> Any:
    return answering.open_question(visible_call(request, pk), request.auth)


@router.post("calls/{uuid:pk}/answer", response=CallOut, summary="Answer what the server asks")
def answer(request: ApiRequest, pk: UUID, body: Answer) -> Any:
    call = visible_call(request, pk)
    answering.answer(call, request.auth, body.question, body.action, body.contents)
    return call_out(call, request.auth)


@router.post("calls/{uuid:pk}/cancel", response={202: CallOut}, summary="Cancel your running call")
def cancel(request: ApiRequest, pk: UUID) -> Any:
    call = visible_call(request, pk)
    answering.cancel(call, request.auth)
    return call_out(call, request.auth)
