"""Signing in to a server with a token, and out. OAuth needs a browser."""

from typing import Any
from uuid import UUID

from asgiref.sync import async_to_sync
from ninja import Router

from chatapp.api.conversations import ConversationOut, conversation_out, own
from chatapp.api.requests import ApiRequest, Body
from chatapp.api.servers import ServerOut, known, server_out
from chatapp.calls import unavailable_servers
from chatapp.chats.turns import sign_in_waits
from chatapp.lib.errors import Conflict
from chatapp.servers.auth import sign_in
from chatapp.servers.listings import try_sign_in

router = Router()


class Token(Body):
    token: str


@router.post("servers/{int:pk}/sign-in", response=ServerOut, summary="Sign in to a server with a token")
def with_token(request: ApiRequest, pk: int, body: Token) -> Any:
    server = known(request, pk)
    sign_in.with_token(server, request.auth, body.token)
    async_to_sync(try_sign_in)(server, request.auth)
    return server_out(server, request.auth)


@router.post("servers/{int:pk}/sign-out", response=ServerOut, summary="Sign out of a server")
def sign_out(request: ApiRequest, pk: int) -> Any:
    server = known(request, pk)
    async_to_sync(sign_in.sign_out)(server, request.auth)
    return server_out(server, request.auth)


@router.post(
    "conversations/{uuid:pk}/skip-sign-in",
    response={202: ConversationOut},
    summary="Go on without the servers that wait for your sign-in",
    tags=["Conversations"],
)
def skip(request: ApiRequest, pk: UUID) -> Any:
    conversation = own(request, pk)
    if not (waiting := sign_in_waits(conversation.head)):
        raise Conflict("This chat does not wait for a sign-in.")
    for wait in waiting:
        unavailable_servers.skip(wait, request.auth)
    return conversation_out(request, conversation.pk)
