from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from chatapp.conversations.models import Call
from chatapp.web import queue_screen
from chatapp.web.requests import Request


@require_safe
def show(request: Request, pk: UUID | None = None) -> HttpResponse:
    if pk:
        get_object_or_404(Call.objects.visible_to(request.user), pk=pk)
    context = queue_screen.queue(request.user, request.GET, pk)
    filters = queue_screen.filter_choices(request.user, context["chosen"])
    return render(request, "queue/show.html", {**context, "filters": filters, "opened": bool(pk)})
