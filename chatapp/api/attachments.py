from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from ninja import Router
from pydantic import Field

from chatapp.api.requests import ApiRequest, Body, Schema
from chatapp.chats import attachments
from chatapp.chats.models import Attachment
from chatapp.lib.errors import Refused

router = Router()


class AttachmentOut(Schema):
    id: UUID
    name: str
    media_type: str
    size: int
    source: str
    encoding: str = Field(description="The encoding of a text file. It is empty for UTF-8.")
    encoding_is_guess: bool = Field(
        description="If this is true, check the lines in `sample`. `PATCH attachments/{id}` chooses another encoding."
    )
    sample: list[str] = Field(description="A few lines that another encoding would change.")


class EncodingChoice(Body):
    encoding: str = Field(description="The name of an encoding, such as `windows-1250`.")


@router.post("attachments", response={201: AttachmentOut}, summary="Upload a file for your next message")
def upload(request: ApiRequest) -> Any:
    """Send the answer's `id` among the `attachments` of a message. Each id can be sent once."""
    if len(uploaded := request.FILES.getlist("file")) > 1:
        raise Refused("Send one file in each request.")
    return attachments.receive(request.auth, uploaded, request.POST.get("encoding", ""))[0]


@router.get("attachments/{uuid:pk}", summary="Download a file")
def show(request: ApiRequest, pk: UUID) -> HttpResponse:
    attachment = get_object_or_404(attachments.visible_to(request.auth), pk=pk)
    return attachment.response(request.headers.get("Range", ""))


@router.patch("attachments/{uuid:pk}", response=AttachmentOut, summary="Read an unsent text file in another encoding")
def choose_encoding(request: ApiRequest, pk: UUID, body: EncodingChoice) -> Any:
    draft = get_object_or_404(Attachment.objects.drafts(), owner=request.auth, pk=pk)
    attachments.choose_encoding(request.auth, draft, body.encoding)
    return draft


@router.delete("attachments/{uuid:pk}", response={204: None}, summary="Discard a file that you have not sent")
def discard(request: ApiRequest, pk: UUID) -> None:
    attachments.discard(get_object_or_404(Attachment.objects.drafts(), owner=request.auth, pk=pk), request.auth)
