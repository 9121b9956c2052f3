from asgiref.sync import async_to_sync
from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from chatapp.chats.assistants import actions, adopting
from chatapp.chats.assistants.templates import TEMPLATES
from chatapp.chats.models import Assistant
from chatapp.chats.options import DEFAULT_INSTRUCTIONS
from chatapp.policy.overview import Overview, tools_shown_to
from chatapp.providers.kinds import HOSTED_TOOLS
from chatapp.servers.controls import why_off
from chatapp.servers.listings import refresh_tools
from chatapp.servers.models import Server
from chatapp.web.forms.assistants import AssistantForm, SharingForm, TemplateForm
from chatapp.web.forms.options import OptionsForm
from chatapp.web.requests import Request, posted, saved


def _visible(request: Request, pk: int) -> Assistant:
    return get_object_or_404(Assistant.objects.visible_to(request.user), pk=pk)


def _own(request: Request, pk: int) -> Assistant:
    assistant = _visible(request, pk)
    actions.check_owner(assistant, request.user)
    return assistant


@require_safe
def index(request: Request) -> HttpResponse:
    visible = Assistant.objects.visible_to(request.user).defer("instructions", "examples")
    own, shared = visible.filter(owner=request.user), visible.exclude(owner=request.user)
    return render(request, "assistants/index.html", {"own": own, "shared": shared, "templates": TEMPLATES})


@require_safe
def show(request: Request, pk: int) -> HttpResponse:
    """What this person would get from the assistant, and which rule applies to each tool."""
    assistant, user = _visible(request, pk), request.user
    setup, options = actions.setup_for(assistant, user), assistant.options.as_set()
    servers = []
    for server, names in setup.toolkit.items():
        tools = [tool for tool in tools_shown_to(user, server) if names is None or tool.name in names]
        offered = Overview.of(server, tools).offered
        present = {row.tool.name for row in offered}
        # These were chosen, but have since been switched off or held, or are gone.
        unavailable = [name for name in names or [] if name not in present and server.listed_at]
        servers.append({"server": server, "tools": offered, "unavailable": unavailable})
    fields = OptionsForm.base_fields
    context = {
        "assistant": assistant,
        "is_own": assistant.owner == user,
        "setup": setup,
        "servers": servers,
        "hosted_tools": [HOSTED_TOOLS[tool] for tool in assistant.options.hosted_tools],
        "settings": [(fields[name].label, value) for name, value in options.items() if name not in HOSTED_TOOLS],
        "default_instructions": DEFAULT_INSTRUCTIONS,
    }
    return render(request, "assistants/show.html", context)


def edit(request: Request, pk: int | None = None) -> HttpResponse:
    assistant = Assistant(owner=request.user) if pk is None else _own(request, pk)
    for server in Server.objects.usable_by(request.user).filter(listed_at=None):
        if request.POST.get(f"use-{server.pk}") == "some" and not why_off(server):
            async_to_sync(refresh_tools)(server, request.user)  # so that its tools can be offered
    form = AssistantForm(assistant, posted(request))
    if saved(form, lambda: form.save(request.user)):
        return redirect(assistant)
    return render(request, "assistants/edit.html", {"form": form, "assistant": assistant})


def share(request: Request, pk: int) -> HttpResponse:
    assistant = _own(request, pk)
    form = SharingForm(assistant, posted(request))
    if saved(form, lambda: form.save(request.user)):
        return redirect(assistant)
    context = {"form": form, "assistant": assistant, "personal": assistant.servers.exclude(owner=None)}
    return render(request, "assistants/share.html", context)


def adopt(request: Request, key: str) -> HttpResponse:
    if not (template := TEMPLATES.get(key)):
        raise Http404
    form = TemplateForm(template, posted(request))
    if form.is_valid():
        try:
            return redirect(adopting.adopt(template, form.choices, request.user))
        except adopting.Unusable as error:
            form.add_error(error.slot.label, error.reason)
    return render(request, "assistants/template.html", {"form": form, "template": template})


@require_POST
def start(request: Request, pk: int) -> HttpResponse:
    return redirect(actions.start_chat(_visible(request, pk), request.user, reuse=True))


@require_POST
def copy(request: Request, pk: int) -> HttpResponse:
    return redirect("edit_assistant", actions.copy_for(_visible(request, pk), request.user).pk)


@require_POST
def delete(request: Request, pk: int) -> HttpResponse:
    actions.delete_assistant(_visible(request, pk), request.user)
    messages.success(request, _("The assistant is deleted."))
    return redirect("assistants")
