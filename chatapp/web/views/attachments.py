from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from chatapp.chats import attachments, drafts
from chatapp.chats.models import Attachment
from chatapp.web.forms.chats import attachment_ids
from chatapp.web.requests import Request, done


@require_safe
def show(request: Request, pk: UUID) -> HttpResponse:
    return get_object_or_404(attachments.visible_to(request.user), pk=pk).response(request.headers.get("Range", ""))


@require_http_methods(["GET", "POST"])
def unsent(request: Request) -> HttpResponse:
    """The chips of an upload, or of a composer that was reloaded."""
    if request.method == "POST":
        added = drafts.receive(request.user, request.FILES.getlist("file"))
        return render(request, "attachments/drafts.html", {"drafts": added}, status=201)
    ids = attachment_ids(request.GET)
    found = sorted(
        Attachment.objects.drafts().filter(owner=request.user, pk__in=ids), key=lambda each: ids.index(each.pk)
    )
    return render(request, "attachments/drafts.html", {"drafts": found})


@require_POST
def choose_encoding(request: Request, pk: UUID) -> HttpResponse:
    draft = get_object_or_404(Attachment.objects.drafts(), owner=request.user, pk=pk)
    drafts.choose_encoding(request.user, draft, request.POST.get("encoding", ""))
    return render(request, "attachments/drafts.html", {"drafts": [draft]})


@require_POST
def discard(request: Request, pk: UUID) -> HttpResponse:
    attachments.discard(get_object_or_404(Attachment.objects.drafts(), owner=request.user, pk=pk), request.user)
    return done()
