from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from chatapp.conversations.models import Call
from chatapp.web import screens
from chatapp.web.requests import Request


@require_safe
def show(request: Request, pk: UUID | None = None) -> HttpResponse:
    if pk:
        get_object_or_404(Call.objects.visible_to(request.user), pk=pk)
    context = screens.queue(request.user, request.GET.get("tab", ""), request.GET.get("page", ""), pk)
    return render(request, "queue/show.html", {**context, "opened": bool(pk)})
