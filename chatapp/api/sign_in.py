"""Signing in to a server with a token, and out. OAuth needs a browser."""

from typing import Any
from uuid import UUID

from asgiref.sync import async_to_sync
from django.shortcuts import get_object_or_404
from ninja import Router, Status

from chatapp.api.auth import ApiRequest
from chatapp.api.schemas import Body, ConversationOut, conversation_out
from chatapp.api.servers import ServerOut, server_out
from chatapp.conversations import absences
from chatapp.conversations.models import Absence, Conversation
from chatapp.lib.errors import Conflict
from chatapp.servers import sign_in
from chatapp.servers.listings import try_sign_in
from chatapp.servers.models import Server

router = Router()


class Token(Body):
    token: str


@router.post("servers/{int:pk}/sign-in", response=ServerOut)
def with_token(request: ApiRequest, pk: int, body: Token) -> Any:
    server = get_object_or_404(Server.objects.known_to(request.auth), pk=pk)
    sign_in.with_token(server, request.auth, body.token)
    async_to_sync(try_sign_in)(server, request.auth)
    return server_out(server, request.auth)


@router.post("servers/{int:pk}/sign-out", response=ServerOut)
def sign_out(request: ApiRequest, pk: int) -> Any:
    server = get_object_or_404(Server.objects.known_to(request.auth), pk=pk)
    async_to_sync(sign_in.sign_out)(server, request.auth)
    return server_out(server, request.auth)


@router.post("conversations/{uuid:pk}/skip-sign-in", response={202: ConversationOut})
def skip(request: ApiRequest, pk: UUID) -> Any:
    conversation = get_object_or_404(Conversation.objects.visible_to(request.auth), pk=pk)
    if not (waiting := list(Absence.objects.filter(turn__conversation=conversation, is_waiting=True))):
        raise Conflict("This chat does not wait for a sign-in.")
    for absence in waiting:
        absences.skip(absence, request.auth)
    return Status(202, conversation_out(conversation))
