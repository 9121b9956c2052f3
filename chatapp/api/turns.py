from typing import Any
from uuid import UUID

from django.shortcuts import get_object_or_404
from ninja import Router, Status

from chatapp.api.auth import ApiRequest
from chatapp.api.schemas import Body, ConversationOut, conversation_out
from chatapp.conversations import actions
from chatapp.conversations.models import Turn

router = Router()


class EditedMessage(Body):
    text: str
    attachments: list[UUID] | None = None


def _own(request: ApiRequest, pk: UUID) -> Turn:
    return get_object_or_404(Turn.objects.visible_to(request.auth), pk=pk)


@router.post("turns/{uuid:pk}/edit", response={202: ConversationOut})
def edit(request: ApiRequest, pk: UUID, body: EditedMessage) -> Any:
    turn = _own(request, pk)
    actions.edit_message(turn, body.text, body.attachments, request.headers.get("Idempotency-Key", ""))
    return Status(202, conversation_out(turn.conversation))


@router.post("turns/{uuid:pk}/regenerate", response={202: ConversationOut})
def regenerate(request: ApiRequest, pk: UUID) -> Any:
    turn = _own(request, pk)
    actions.edit_message(turn, turn.text, key=request.headers.get("Idempotency-Key", ""))
    return Status(202, conversation_out(turn.conversation))


@router.post("turns/{uuid:pk}/view", response=ConversationOut)
def view(request: ApiRequest, pk: UUID) -> Any:
    turn = _own(request, pk)
    actions.view_turn(turn)
    return conversation_out(turn.conversation)
