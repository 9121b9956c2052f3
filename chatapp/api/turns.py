from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from ninja import Router
from pydantic import Field

from chatapp.api import sse, turn_events
from chatapp.api.conversations import ConversationOut, conversation_out
from chatapp.api.requests import ApiRequest, Body
from chatapp.chats import actions
from chatapp.chats.models import Turn
from chatapp.live import places

router = Router()


class EditedMessage(Body):
    text: str
    attachments: list[UUID] | None = Field(
        None, description="The ids of its files. By default it has the same files as before."
    )


def own_turn(request: ApiRequest, pk: UUID) -> Turn:
    return get_object_or_404(Turn.objects.visible_to(request.auth), pk=pk)


@router.get("turns/{uuid:pk}/events", summary="Follow a turn as server-sent events")
def events(request: ApiRequest, pk: UUID) -> HttpResponse:
    """Each connection starts with all of the turn so far, and is closed after `end` or `error`.

    - `message`: the whole `text` of the answer with this `id`, in place of what you had
    - `text`: more `text` for the answer with this `id`
    - `call`: a call that is new or has changed
    - `turn`, and at last `end`: the turn's `state`, `error` and `notices`
    - `error`: the `status` and `detail` of why the stream cannot go on

    A turn whose calls were kept waiting is `done`, and its `end` comes when they have ended.

    One person can have 100 streams open in each serving process. Another gets 429.
    """
    secret = request.headers["Authorization"].partition(" ")[2].strip()
    turn = own_turn(request, pk)
    if places.STREAMS.is_full(request.auth.pk):
        raise turn_events.too_many()
    return sse.respond(request, turn_events.follow(turn, request.auth.pk, secret))


@router.post("turns/{uuid:pk}/edit", response={202: ConversationOut}, summary="Send another version of a message")
def edit(request: ApiRequest, pk: UUID, body: EditedMessage) -> Any:
    """This makes a new version of the turn, and withdraws the calls that wait."""
    turn = own_turn(request, pk)
    actions.edit_message(turn, body.text, body.attachments, request.headers.get("Idempotency-Key", ""))
    return conversation_out(request, turn.conversation_id)


@router.post("turns/{uuid:pk}/regenerate", response={202: ConversationOut}, summary="Ask for another answer")
def regenerate(request: ApiRequest, pk: UUID) -> Any:
    """This makes a new version of the turn with the same message, and withdraws the calls that wait."""
    turn = own_turn(request, pk)
    actions.edit_message(turn, turn.text, key=request.headers.get("Idempotency-Key", ""))
    return conversation_out(request, turn.conversation_id)


@router.post("turns/{uuid:pk}/view", response=ConversationOut, summary="Bring a turn's branch into view")
def view(request: ApiRequest, pk: UUID) -> Any:
    """This withdraws the calls that wait."""
    turn = own_turn(request, pk)
    actions.view_turn(turn)
    return conversation_out(request, turn.conversation_id)
