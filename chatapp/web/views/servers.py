from asgiref.sync import async_to_sync
from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from chatapp.policy.flaws import facts_of
from chatapp.policy.models import Rule
from chatapp.policy.verdicts import judge
from chatapp.servers import actions
from chatapp.servers.models import Server
from chatapp.web.forms.reading import saved
from chatapp.web.forms.servers import ServerForm
from chatapp.web.requests import Request, done


def _own(request: Request, pk: int) -> Server:
    return get_object_or_404(Server, owner=request.user, pk=pk)


@require_safe
def index(request: Request) -> HttpResponse:
    servers = Server.objects.usable_by(request.user).prefetch_related("tools")
    return render(request, "servers/index.html", {"own": servers.exclude(owner=None), "shared": servers.shared()})


@require_safe
def show(request: Request, pk: int) -> HttpResponse:
    server = get_object_or_404(Server.objects.usable_by(request.user), pk=pk)
    is_own = server.owner == request.user
    rules = list(Rule.objects.select_related("server", "reviewers"))
    tools = [
        (tool, server.allows(tool.name), judge(rules, facts_of(tool)))
        for tool in (server.tools.all() if is_own else server.enabled_tools)
    ]
    return render(request, "servers/show.html", {"server": server, "is_own": is_own, "tools": tools})


def edit(request: Request, pk: int | None = None) -> HttpResponse:
    server = Server(owner=request.user) if pk is None else _own(request, pk)
    form = ServerForm(request.POST if request.method == "POST" else None, instance=server)
    if saved(form, lambda: actions.save_server(server, request.user)):
        async_to_sync(actions.refresh_tools)(server)
        return redirect("server", server.pk)
    return render(request, "servers/edit.html", {"form": form, "server": server})


@require_POST
def test(request: Request, pk: int) -> HttpResponse:
    server = _own(request, pk)
    async_to_sync(actions.refresh_tools)(server)
    if not server.error:
        messages.success(request, "The server answered, and its tool list is up to date.")
    return redirect("server", pk)


@require_POST
@transaction.atomic
def switch_tools(request: Request, pk: int) -> HttpResponse:
    server = _own(request, pk)
    actions.switch_tools(server, request.POST.getlist("tools"))
    actions.save_server(server, request.user)
    return done()


@require_POST
def delete(request: Request, pk: int) -> HttpResponse:
    actions.delete_server(_own(request, pk), request.user)
    messages.success(request, "The server is removed.")
    return redirect("servers")
