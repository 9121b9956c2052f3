"""A server's tools: their definitions, their switches, and running one by hand."""

from uuid import uuid4

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from chatapp.calls.by_hand import run_by_hand
from chatapp.policy.overview import Overview, tools_shown_to
from chatapp.servers import switches
from chatapp.servers.models import Server, Tool
from chatapp.web.forms.arguments import RunForm
from chatapp.web.presenters.definitions import definition
from chatapp.web.requests import Request, managed_server_or_404, posted, showing_refusals


def _shown(request: Request, server: Server, pk: int) -> Tool:
    for tool in tools_shown_to(request.user, server):
        if tool.pk == pk:
            return tool
    raise Http404


@require_POST
def choose(request: Request, pk: int) -> HttpResponse:
    switches.choose(managed_server_or_404(request, pk), request.POST.get("preset", ""), request.user)
    return redirect("server", pk)


@require_POST
def flip(request: Request, pk: int, tool_pk: int) -> HttpResponse:
    server = managed_server_or_404(request, pk)
    tool = get_object_or_404(server.tools, pk=tool_pk)
    switches.flip(server, {tool.name: "on" in request.POST}, request.user)
    context = {"overview": Overview.of(server, server.listed_tools), "is_owner": True}
    return render(request, "servers/switched.html", context)


@require_safe
def show(request: Request, pk: int, tool_pk: int) -> HttpResponse:
    """Fetched when its row is unfolded, which keeps the page of a large server light."""
    server = get_object_or_404(Server.objects.known_to(request.user), pk=pk)
    tool = _shown(request, server, tool_pk)
    context = {"server": server, "tool": tool, "may_use": Server.objects.usable_by(request.user).contains(server)}
    return render(request, "servers/definition.html", context | definition(tool))


def run(request: Request, pk: int, tool_pk: int) -> HttpResponse:
    server = get_object_or_404(Server.objects.usable_by(request.user), pk=pk)
    tool = _shown(request, server, tool_pk)
    form = RunForm(tool.input_schema, posted(request))
    if form.is_valid():
        with showing_refusals(form):
            key = request.POST.get("idempotency-key", "")  # a form that is submitted twice makes one call
            call = run_by_hand(request.user, server, tool.name, form.cleaned_data["arguments"], key=key)
            return redirect(f"{call.get_absolute_url()}?tab=mine")
    context = {"server": server, "tool": tool, "row": Overview.of(server, [tool]).tools[0], "form": form}
    return render(request, "servers/run.html", context | {"key": uuid4().hex})
