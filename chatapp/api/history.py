"""Marks, exports and shares of conversations."""

from datetime import datetime
from typing import Any, Literal
from uuid import UUID

from django.http import StreamingHttpResponse
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _
from ninja import Query, Router

from chatapp.accounts.names import group_named, person_named
from chatapp.api.conversations import own
from chatapp.api.requests import ApiRequest, Body, Name, Page, Schema, Window, page
from chatapp.chats.history import actions, transcripts
from chatapp.chats.history.models import Share
from chatapp.chats.history.search import Search
from chatapp.chats.models import Conversation
from chatapp.lib.errors import Refused

router = Router()


class NewShare(Body):
    user: str | None = None
    group: str | None = None


class ShareOut(Schema):
    id: int
    user: Name | None
    group: Name | None
    created_at: datetime


class SharedOut(Schema):
    id: UUID
    title: str
    owner: Name
    updated_at: datetime


@router.post(
    "conversations/{uuid:pk}/seen", response={204: None}, summary="Mark the last answer as seen", tags=["Conversations"]
)
def seen(request: ApiRequest, pk: UUID) -> None:
    actions.mark_seen(own(request, pk))


@router.get("conversations/{uuid:pk}/export", summary="Export a conversation", tags=["Conversations"])
def export(request: ApiRequest, pk: UUID, format: Literal["json", "md"] = "json") -> StreamingHttpResponse:
    """The JSON has `version` (1), `id`, `title`, `owner`, `created_at`, `hidden_writes` and `turns`. `hidden_writes`
    counts the calls that ran, or may have, in versions that are not in view.

    A turn has `id`, `created_at`, `model`, `state`, `text`, `files` and `answer`. The answer is a list of parts, whose
    `type` is `text`, `call`, `step` or `file`.
    """
    return transcripts.download(own(request, pk), format)


@router.get(
    "conversations/{uuid:pk}/shares", response=Page[ShareOut], summary="List whom a conversation is shared with"
)
def shares(request: ApiRequest, pk: UUID, window: Query[Window]) -> Any:
    return page(own(request, pk).shares.select_related("user", "group"), window)


@router.post(
    "conversations/{uuid:pk}/shares", response={201: ShareOut}, summary="Share a conversation with a person or a group"
)
def share(request: ApiRequest, pk: UUID, body: NewShare) -> Any:
    chat = own(request, pk)
    if (body.user is None) == (body.group is None):
        raise Refused(_("Give either a user or a group."))
    reader = person_named(body.user or "") if body.group is None else group_named(body.group)
    return actions.share(chat, reader)


@router.delete("shares/{int:pk}", response={204: None}, summary="Revoke a share")
def revoke(request: ApiRequest, pk: int) -> None:
    actions.revoke(get_object_or_404(Share, conversation__owner=request.auth, pk=pk))


@router.get("shared", response=Page[SharedOut], summary="List the conversations shared with you")
def shared(request: ApiRequest, window: Query[Window], q: str = "") -> Any:
    search = Search(request.auth, q, own=False, shared=True)
    found = search.chats().select_related("owner") if search.query else Conversation.objects.shared_with(request.auth)
    return page(found, window)


@router.get("shared/{uuid:pk}", summary="Read a conversation shared with you")
def read(request: ApiRequest, pk: UUID) -> Any:
    """The answer has the same form as the JSON of `GET conversations/{id}/export`."""
    return transcripts.transcript(get_object_or_404(Conversation.objects.shared_with(request.auth), pk=pk))
