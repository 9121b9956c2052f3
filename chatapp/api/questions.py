"""A requester's part in a call that is under way."""

from datetime import datetime
from typing import Any, Literal
from uuid import UUID

from django.shortcuts import get_object_or_404
from ninja import Router, Schema, Status

from chatapp.api.auth import ApiRequest
from chatapp.api.schemas import Body, CallOut, call_out
from chatapp.approvals import answering
from chatapp.conversations.models import Call

router = Router()


class QuestionOut(Schema):
    id: int
    requests: dict[str, dict[str, Any]]
    expires_at: datetime


class Answer(Body):
    question: int
    action: Literal["accept", "decline", "cancel"]
    contents: dict[str, dict[str, Any]] = {}


def _visible(request: ApiRequest, pk: UUID) -> Call:
    return get_object_or_404(Call.objects.visible_to(request.auth), pk=pk)


@router.get("calls/{uuid:pk}/question", response=QuestionOut)
def show(request: ApiRequest, pk: UUID) -> Any:
    question = answering.open_question(_visible(request, pk), request.auth)
    return {"id": question.pk, "requests": question.asked, "expires_at": question.expires_at}


@router.post("calls/{uuid:pk}/answer", response=CallOut)
def answer(request: ApiRequest, pk: UUID, body: Answer) -> Any:
    call = _visible(request, pk)
    answering.answer(call, request.auth, body.question, body.action, body.contents)
    return call_out(call)


@router.post("calls/{uuid:pk}/cancel", response={202: CallOut})
def cancel(request: ApiRequest, pk: UUID) -> Any:
    call = _visible(request, pk)
    answering.cancel(call, request.auth)
    return Status(202, call_out(call))
