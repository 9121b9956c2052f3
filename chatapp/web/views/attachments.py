from uuid import UUID

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST, require_safe

from chatapp.conversations import attachments
from chatapp.conversations.models import Attachment
from chatapp.lib import files
from chatapp.web.forms.attachments import attachment_ids
from chatapp.web.requests import Request, done


@require_safe
def show(request: Request, pk: UUID) -> HttpResponse:
    attachment = get_object_or_404(Attachment.objects.visible_to(request.user), pk=pk)
    try:
        return files.response(
            attachment.name, attachment.media_type, attachment.read(), request.headers.get("Range", "")
        )
    except FileNotFoundError:
        raise Http404 from None


@require_safe
def drafts(request: Request) -> HttpResponse:
    """The chips of a composer that was reloaded."""
    found = Attachment.objects.drafts().filter(owner=request.user, pk__in=attachment_ids(request.GET))
    return render(request, "attachments/drafts.html", {"drafts": found})


@require_POST
def discard(request: Request, pk: UUID) -> HttpResponse:
    attachments.discard(get_object_or_404(Attachment.objects.drafts(), owner=request.user, pk=pk), request.user)
    return done()
