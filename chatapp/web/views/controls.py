"""How admins restrain calls: the controls, the kill switches, and the hold after a restore."""

from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST

from chatapp.calls.models import Call
from chatapp.engine import restore
from chatapp.hold.models import Hold
from chatapp.servers import controls
from chatapp.servers.models import Controls, Server
from chatapp.web.forms.fields import NamesField
from chatapp.web.forms.freshness import FreshForm
from chatapp.web.requests import Request, flashing_refusals, posted, require_admin, saved

MOST_LISTED = 50


class ControlsForm(FreshForm, forms.ModelForm[Controls]):
    personal_hosts = NamesField(
        label=gettext_lazy("Hosts that they may use"),
        help_text=gettext_lazy(
            "Such as mcp.example.com or *.example.com. Empty allows any. Rules follow a server's host and "
            "path, so another name for the same host would escape them."
        ),
    )
    sensitive_fields = NamesField(
        label=gettext_lazy("Sensitive fields"),
        help_text=gettext_lazy(
            "Arguments with these names are masked in notices, receipts and Activity's exports. * stands for any "
            "text. Cards and a chat's own export still show them."
        ),
    )

    class Meta:
        model = Controls
        fields = ["personal_servers", "personal_hosts", "sensitive_fields"]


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


def show_hold(request: Request) -> HttpResponse:
    require_admin(request)
    waiting = Call.objects.to_check()
    context = {"hold": Hold.current(), "calls": waiting[:MOST_LISTED], "unlisted": waiting[MOST_LISTED:].count()}
    return render(request, "hold/show.html", context)


@require_POST
def end_hold(request: Request, pk: UUID) -> HttpResponse:
    require_admin(request)
    with flashing_refusals(request):
        restore.end_hold(pk, request.user)
        messages.success(request, _("The hold has ended."))
    return redirect("hold")
