from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from chatapp.servers import controls
from chatapp.servers.models import Controls, Server
from chatapp.web.forms.controls import ControlsForm
from chatapp.web.requests import Request, posted, require_admin, saved


def show(request: Request) -> HttpResponse:
    require_admin(request)
    current = Controls.current()
    form = ControlsForm(posted(request), instance=current)
    if saved(form, lambda: controls.save_controls(current, request.user)):
        messages.success(request, _("Saved. It also applies to calls that are waiting."))
        return redirect("controls")
    return render(
        request, "rules/controls.html", {"form": form, "controls": current, "servers": Server.objects.shared()}
    )


@require_POST
def switch(request: Request, stopped: bool, pk: int | None = None) -> HttpResponse:
    require_admin(request)
    server = None if pk is None else get_object_or_404(Server.objects.shared(), pk=pk)
    controls.set_stopped(server, stopped, request.user)
    return redirect("controls")
