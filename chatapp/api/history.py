"""Marks, exports and shares of conversations."""

from datetime import datetime
from typing import Any, Literal
from uuid import UUID

from django.http import StreamingHttpResponse
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _
from ninja import Query, Router, Schema, Status

from chatapp.accounts.names import group_named, person_named
from chatapp.api.auth import ApiRequest
from chatapp.api.conversations import own
from chatapp.api.paging import Page, Window, page
from chatapp.api.schemas import Body
from chatapp.chats.history import actions, downloads, transcripts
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
    user: str | None
    group: str | None
    created_at: datetime


class SharedOut(Schema):
    id: UUID
    title: str
    owner: str
    updated_at: datetime


def share_out(share: Share) -> dict[str, Any]:
    user, group = share.user and share.user.username, share.group and share.group.name
    return {"id": share.pk, "user": user, "group": group, "created_at": share.created_at}


def _shared_out(chat: Conversation) -> dict[str, Any]:
    return {"id": chat.pk, "title": chat.title, "owner": chat.owner.username, "updated_at": chat.updated_at}


@router.post("conversations/{uuid:pk}/seen", response={204: None})
def seen(request: ApiRequest, pk: UUID) -> Any:
    actions.mark_seen(own(request, pk))
    return Status(204, None)


@router.get("conversations/{uuid:pk}/export")
def export(request: ApiRequest, pk: UUID, format: Literal["json", "md"] = "json") -> StreamingHttpResponse:
    return downloads.download(own(request, pk), format)


@router.get("conversations/{uuid:pk}/shares", response=Page[ShareOut])
def shares(request: ApiRequest, pk: UUID, window: Query[Window]) -> Any:
    return page(own(request, pk).shares.select_related("user", "group"), window, share_out)


@router.post("conversations/{uuid:pk}/shares", response={201: ShareOut})
def share(request: ApiRequest, pk: UUID, body: NewShare) -> Any:
    chat = own(request, pk)
    if (body.user is None) == (body.group is None):
        raise Refused(_("Give either a user or a group."))
    reader = person_named(body.user or "") if body.group is None else group_named(body.group)
    return Status(201, share_out(actions.share(chat, reader)))


@router.delete("shares/{int:pk}", response={204: None})
def revoke(request: ApiRequest, pk: int) -> Any:
    actions.revoke(get_object_or_404(Share, conversation__owner=request.auth, pk=pk))
    return Status(204, None)


@router.get("shared", response=Page[SharedOut])
def shared(request: ApiRequest, window: Query[Window], q: str = "") -> Any:
    search = Search(request.auth, q, own=False, shared=True)
    found = search.chats().select_related("owner") if search.query else Conversation.objects.shared_with(request.auth)
    return page(found, window, _shared_out)


@router.get("shared/{uuid:pk}")
def read(request: ApiRequest, pk: UUID) -> Any:
    return transcripts.transcript(get_object_or_404(Conversation.objects.shared_with(request.auth), pk=pk))
