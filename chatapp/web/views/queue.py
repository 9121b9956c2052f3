from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_safe

from chatapp.calls.models import Call
from chatapp.web.presenters import queue_screen
from chatapp.web.requests import Request


@require_safe
def show(request: Request, pk: UUID | None = None) -> HttpResponse:
    if pk and not Call.objects.visible_to(request.user).filter(pk=pk).exists():
        # Notices lead here, and a channel also reaches admins who do not review the call. They may see its record.
        get_object_or_404(Call.objects.on_record_for(request.user).only("pk"), pk=pk)
        return redirect("call_activity", pk)
    context = queue_screen.queue(request.user, request.GET, pk)
    filters = queue_screen.filter_choices(request.user, context["chosen"])
    return render(request, "queue/show.html", {**context, "filters": filters, "opened": bool(pk)})
