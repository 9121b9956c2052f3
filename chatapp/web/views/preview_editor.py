"""Declaring a preview on a shared server's page, and trying it before it is saved."""

from typing import Any

from asgiref.sync import async_to_sync
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect

from chatapp.calls.previews.trials import try_preview
from chatapp.policy import previews
from chatapp.servers.models import Server
from chatapp.web.forms.arguments import RunForm
from chatapp.web.forms.previews import PreviewForm, PreviewPicker
from chatapp.web.presenters.previews import PreviewView
from chatapp.web.requests import Request, posted, require_admin, showing_refusals


def _shared(request: Request, pk: int) -> Server:
    require_admin(request)
    return get_object_or_404(Server.objects.shared().prefetch_related("tools"), pk=pk)


def _form_of(request: Request, pk: int) -> PreviewForm:
    """The address names the previewed tool, which a stored preview's server may no longer list."""
    typed = posted(request)
    return PreviewForm(PreviewPicker(_shared(request, pk), request.GET.get("of", ""), typed), typed)


def _context(request: Request, form: PreviewForm) -> dict[str, Any]:
    context = {"server": form.picker.server, "picker": form.picker, "form": form}
    if form.picker.previewed:
        sample = RunForm(form.picker.previewed.input_schema, None)
        sample.initial = {name: request.POST[name] for name in sample.fields if request.POST.get(name)}
        context["sample"] = sample
    return context


def edit(request: Request, pk: int) -> HttpResponse:
    form = _form_of(request, pk)
    server, tool = form.picker.server, form.picker.previewed_name

    def save() -> None:
        form.check_is_fresh()
        previews.save_preview(server, tool, form.declared, request.user)

    if form.passes(save):
        messages.success(request, _("The preview of %(tool)s is saved.") % {"tool": tool})
        if request.htmx:
            return HttpResponseClientRedirect(reverse("server", args=[pk]))
        return redirect("server", pk)
    is_update = request.method == "POST" and request.htmx
    template = "servers/previews/update.html" if is_update else "servers/previews/edit.html"
    return render(request, template, _context(request, form))


@require_POST
def choose_tools(request: Request, pk: int) -> HttpResponse:
    form = _form_of(request, pk)
    form.is_valid()
    return render(request, "servers/previews/update.html", _context(request, form))


@require_POST
def try_draft(request: Request, pk: int) -> HttpResponse:
    """It leaves the fields alone, since the admin may go on typing while the server is asked."""
    form = _form_of(request, pk)
    server, tool = form.picker.server, form.picker.previewed
    if form.has_changed_tools or not tool:
        return choose_tools(request, pk)
    sample = RunForm(tool.input_schema, request.POST)
    context: dict[str, Any] = {"forms": [form, sample]}
    is_sound = form.passes(lambda: previews.check_preview(server, tool.name, form.declared, request.user))
    if sample.is_valid() and is_sound:
        with showing_refusals(sample):
            arguments = sample.cleaned_data["arguments"]
            trial = async_to_sync(try_preview)(server, request.user, tool.name, form.declared, arguments)
            context |= {"trial": trial, "view": PreviewView(trial.preview)}
    return render(request, "servers/previews/outcome.html", context)


@require_POST
def delete(request: Request, pk: int) -> HttpResponse:
    previews.remove_preview(_shared(request, pk), request.GET.get("of", ""), request.user)
    messages.success(request, _("The preview is deleted."))
    return redirect("server", pk)
