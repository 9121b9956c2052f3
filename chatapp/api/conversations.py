from typing import Any
from uuid import UUID

from django.shortcuts import get_object_or_404
from ninja import Query, Router

from chatapp.accounts.models import User
from chatapp.api import schemas
from chatapp.api.auth import ApiRequest
from chatapp.api.paging import Page, Window, page
from chatapp.api.schemas import ConversationOut, conversation_out
from chatapp.api.servers import labelled
from chatapp.chats import actions
from chatapp.chats.history import actions as history
from chatapp.chats.history import titles
from chatapp.chats.history.search import Search
from chatapp.chats.models import Conversation
from chatapp.chats.options import Options
from chatapp.lib import locks
from chatapp.lib.errors import Refused
from chatapp.lib.text import storable
from chatapp.providers.models import ChatModel
from chatapp.servers.models import Server

router = Router()


def own(request: ApiRequest, pk: UUID) -> Conversation:
    return get_object_or_404(Conversation.objects.visible_to(request.auth), pk=pk)


def model_named(user: User, reference: str) -> ChatModel:
    offered = ChatModel.objects.offered_to(user)
    if model := offered.named(storable(reference)).first():
        return model
    raise Refused(f"There is no model “{reference[:200]}”. There are: {', '.join(map(str, offered)) or 'none'}.")


def _servers(user: User, labels: list[str]) -> list[Server]:
    return labelled(Server.objects.usable_by(user), labels)


@router.post("conversations", response={201: ConversationOut}, summary="Start a conversation")
def create(request: ApiRequest, body: schemas.NewConversation | None = None) -> Any:
    user, body = request.auth, body or schemas.NewConversation()
    model = model_named(user, body.model) if body.model else ChatModel.objects.offered_to(user).first()
    servers = actions.usual_servers(user) if body.servers is None else _servers(user, body.servers)
    options = Options().changed(body.options or {})
    conversation = actions.create_conversation(user, model, servers, body.instructions or "", options)
    if body.model_title:
        titles.want(conversation)
    return conversation_out(conversation)


@router.get("conversations", response=Page[schemas.FoundConversation], summary="List or search your conversations")
def index(request: ApiRequest, window: Query[Window], q: str = "", archived: bool | None = None) -> Any:
    search = Search(request.auth, q)
    found = search.chats() if archived is None else search.chats().filter(is_archived=archived)
    listed = page(found, window)
    hits = search.hits(listed["items"])
    items = [
        {**schemas.conversation_summary(hit.chat), "snippet": "".join(text for text, _ in hit.snippet)} for hit in hits
    ]
    return {**listed, "items": items}


@router.get("conversations/{uuid:pk}", response=ConversationOut, summary="Read a conversation's branch in view")
def show(request: ApiRequest, pk: UUID) -> Any:
    return conversation_out(own(request, pk))


@router.patch(
    "conversations/{uuid:pk}", response=ConversationOut, summary="Rename, pin, archive or configure a conversation"
)
def change(request: ApiRequest, pk: UUID, body: schemas.ConversationChange) -> Any:
    with locks.transaction():
        locks.requester(request.auth.pk)
        conversation = own(request, pk)
        if body.title is not None:
            actions.rename(conversation, body.title)
        if body.pinned is not None:
            history.pin(conversation, body.pinned)
        if body.archived is not None:
            history.archive(conversation, body.archived)
        if body.model_fields_set & schemas.ConversationSettings.model_fields.keys():
            actions.configure(
                conversation,
                model_named(request.auth, body.model) if body.model else conversation.model,
                list(conversation.servers.all()) if body.servers is None else _servers(request.auth, body.servers),
                conversation.instructions if body.instructions is None else body.instructions,
                conversation.options.changed(body.options or {}),
            )
    return conversation_out(conversation)


@router.delete(
    "conversations/{uuid:pk}", response={204: None}, summary="Delete a conversation, here and at the provider"
)
def delete(request: ApiRequest, pk: UUID) -> None:
    actions.delete_conversation(own(request, pk))


@router.post(
    "conversations/{uuid:pk}/messages", response={202: ConversationOut}, summary="Send a message, which starts a turn"
)
def send(request: ApiRequest, pk: UUID, body: schemas.NewMessage) -> Any:
    conversation = own(request, pk)
    actions.send_message(conversation, body.text, body.attachments, key=request.headers.get("Idempotency-Key", ""))
    return conversation_out(conversation)


@router.post("conversations/{uuid:pk}/stop", response={202: ConversationOut}, summary="Stop the open turn")
def stop(request: ApiRequest, pk: UUID) -> Any:
    conversation = own(request, pk)
    actions.stop(conversation)
    return conversation_out(conversation)


@router.post(
    "conversations/{uuid:pk}/retry", response={202: ConversationOut}, summary="Go on from where the last turn failed"
)
def retry(request: ApiRequest, pk: UUID) -> Any:
    conversation = own(request, pk)
    actions.retry(conversation)
    return conversation_out(conversation)
