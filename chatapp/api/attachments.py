from typing import Any
from uuid import UUID

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404
from ninja import Router, Status

from chatapp.api.auth import ApiRequest
from chatapp.conversations import attachments
from chatapp.conversations.models import Attachment
from chatapp.lib import files

router = Router()


@router.get("attachments/{uuid:pk}")
def show(request: ApiRequest, pk: UUID) -> HttpResponse:
    attachment = get_object_or_404(Attachment.objects.visible_to(request.auth), pk=pk)
    try:
        return files.response(
            attachment.name, attachment.media_type, attachment.read(), request.headers.get("Range", "")
        )
    except FileNotFoundError:
        raise Http404 from None


@router.delete("attachments/{uuid:pk}", response={204: None})
def discard(request: ApiRequest, pk: UUID) -> Any:
    attachments.discard(get_object_or_404(Attachment.objects.drafts(), owner=request.auth, pk=pk), request.auth)
    return Status(204, None)
