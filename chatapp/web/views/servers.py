"""Servers and their tools: definitions, switches, and running a tool by hand."""

from uuid import uuid4

from asgiref.sync import async_to_sync
from django.contrib import messages
from django.db.models import Count, Q
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from chatapp.calls.by_hand import latest_by_hand, run_by_hand
from chatapp.lib.errors import Conflict
from chatapp.lib.origin import origin_of
from chatapp.policy import recipes
from chatapp.policy.actions import delete_server
from chatapp.policy.overview import Overview, tools_shown_to
from chatapp.policy.recipes.plans import stored_rules, why_unfit
from chatapp.providers.models import Provider
from chatapp.servers import actions, pins
from chatapp.servers.auth.access import sign_in_of
from chatapp.servers.controls import why_off
from chatapp.servers.listings import refresh_tools
from chatapp.servers.models import RemovedServer, Server, Tool
from chatapp.servers.models.url_keys import cautions
from chatapp.servers.modes import ways_to
from chatapp.web.forms.arguments import RunForm
from chatapp.web.forms.servers import AcceptanceForm, OwnServerForm
from chatapp.web.presenters import removal
from chatapp.web.presenters.cards import Card
from chatapp.web.presenters.declared_previews import preview_rows
from chatapp.web.presenters.definitions import changes, definition
from chatapp.web.requests import Request, cleaned, posted, saved, showing_refusals


def _managed(request: Request, pk: int) -> Server:
    return get_object_or_404(Server.objects.managed_by(request.user), pk=pk)


def _own(request: Request, pk: int) -> Server:
    return get_object_or_404(Server, owner=request.user, pk=pk)


@require_safe
def index(request: Request) -> HttpResponse:
    servers = Server.objects.known_to(request.user).prefetch_related("tools", "groups")
    usable = Server.objects.usable_by(request.user)
    context: dict[str, object] = {"own": servers.exclude(owner=None), "shared": servers.shared().filter(pk__in=usable)}
    if request.user.is_admin:
        context["of_others"] = servers.exclude(pk__in=usable)
        removed = RemovedServer.objects.annotate(rule_count=Count("rules")).order_by("label", "id")
        context["removed"] = [
            each for each in removed if each.rule_count or each.masked_fields or each.is_stopped or not each.agents
        ]
    return render(request, "servers/index.html", context)


@require_safe
def show(request: Request, pk: int) -> HttpResponse:
    server = get_object_or_404(Server.objects.known_to(request.user).prefetch_related("tools"), pk=pk)
    is_owner = Server.objects.managed_by(request.user).contains(server)
    off = why_off(server)
    context = {
        "server": server,
        "is_own": server.owner == request.user,
        "is_owner": is_owner,
        "is_usable": Server.objects.usable_by(request.user).contains(server),
        "consequences": removal.consequences(server) if server.owner == request.user else [],
        "may_test": is_owner or (not off and (server.per_user or not server.listed_at)),
        "off": off,
        "status": server.status_for(request.user),
        "sign_in": sign_in_of(server, request.user),
        "cautions": cautions(server.url) if is_owner else [],
        "held": [(tool, changes(tool)) for tool in server.held_tools] if is_owner else [],
        "ways": list(ways_to(server, Provider.objects.all()).items()),
        "gateway_url": f"{origin_of(request)}/mcp/{server.label}",
        "overview": Overview.of(server, tools_shown_to(request.user, server)),
        "by_hand": Card.for_calls(latest_by_hand(request.user, server), request.user),
    }
    if is_owner and not server.owner_id and (server.previews or server.listed_tools):
        context |= {"takes_previews": True, "previews": preview_rows(server)}
    if recipes.may_use(request.user, server):
        context["recipes"] = [(recipe, len(stored_rules(recipe))) for recipe in recipes.fitting(server)]
        context["why_no_recipe"] = why_unfit(server)
    return render(request, "servers/show.html", context)


def edit(request: Request, pk: int | None = None) -> HttpResponse:
    server = Server(owner=request.user) if pk is None else _own(request, pk)
    form = OwnServerForm(posted(request), instance=server)
    if saved(form, lambda: actions.save_server(server, request.user)):
        async_to_sync(refresh_tools)(server, request.user)
        return redirect("server", server.pk)
    return render(request, "servers/edit.html", {"form": form, "server": server})


@require_POST
def test(request: Request, pk: int) -> HttpResponse:
    # Anyone who may use it can ask for the first listing, or their own, as their chat would.
    theirs = Server.objects.usable_by(request.user).filter(Q(listed_at=None) | Q(per_user=True), pk=pk).first()
    server = theirs if theirs and not why_off(theirs) else _managed(request, pk)
    if not async_to_sync(refresh_tools)(server, request.user) and not server.held_tools:
        messages.success(request, _("The server answered, and its tool list is up to date."))
    return redirect("server", pk)


@require_POST
def accept(request: Request, pk: int) -> HttpResponse:
    server = _managed(request, pk)
    data = cleaned(AcceptanceForm(request.POST))
    tool = get_object_or_404(server.tools, pk=data["tool"])
    try:
        pins.accept(server, {tool.name: data["pin"]}, request.user)
    except Conflict:
        tool.refresh_from_db()
        if problem := _why_not_accepted(tool, data["pin"]):
            messages.error(request, problem % {"title": tool.title})
            return redirect("server", pk)
    if server.allows(tool.name):
        message = _("“%(title)s” is accepted, and can be used.")
    else:
        message = _("“%(title)s” is accepted, but it is switched off. Switch it on under Tools to use it.")
    messages.success(request, message % {"title": tool.title})
    return redirect("server", pk)


def _why_not_accepted(tool: Tool, seen_pin: str) -> str:
    """Empty if the definition that this person saw was accepted meanwhile, as from another tab."""
    if tool.offered is not None:
        return _("“%(title)s” changed again after you opened the page, so nothing was accepted. Read it as it is now.")
    if tool.pin != seen_pin:
        return _("The change to “%(title)s” that you saw is no longer on offer, so there is nothing to accept.")
    return ""


@require_POST
def delete(request: Request, pk: int) -> HttpResponse:
    delete_server(_own(request, pk), request.user)
    messages.success(request, _("The server is removed."))
    return redirect("servers")


def _shown_tool(request: Request, server: Server, pk: int) -> Tool:
    for tool in tools_shown_to(request.user, server):
        if tool.pk == pk:
            return tool
    raise Http404


@require_POST
def switch_tools(request: Request, pk: int) -> HttpResponse:
    actions.choose_preset(_managed(request, pk), request.POST.get("preset", ""), request.user)
    return redirect("server", pk)


@require_POST
def switch_tool(request: Request, pk: int, tool_pk: int) -> HttpResponse:
    server = _managed(request, pk)
    tool = get_object_or_404(server.tools, pk=tool_pk)
    actions.flip_switches(server, {tool.name: "on" in request.POST}, request.user)
    context = {"overview": Overview.of(server, server.listed_tools), "is_owner": True}
    return render(request, "servers/switched.html", context)


@require_safe
def show_tool(request: Request, pk: int, tool_pk: int) -> HttpResponse:
    """Fetched when its row is unfolded, which keeps the page of a large server light."""
    server = get_object_or_404(Server.objects.known_to(request.user), pk=pk)
    tool = _shown_tool(request, server, tool_pk)
    context = {"server": server, "tool": tool, "may_use": Server.objects.usable_by(request.user).contains(server)}
    return render(request, "servers/definition.html", context | definition(tool))


def run_tool(request: Request, pk: int, tool_pk: int) -> HttpResponse:
    server = get_object_or_404(Server.objects.usable_by(request.user), pk=pk)
    tool = _shown_tool(request, server, tool_pk)
    form = RunForm(tool.input_schema, posted(request))
    if form.is_valid():
        with showing_refusals(form):
            key = request.POST.get("idempotency-key", "")  # a form that is submitted twice makes one call
            call = run_by_hand(request.user, server, tool.name, form.cleaned_data["arguments"], key=key)
            return redirect(f"{call.get_absolute_url()}?tab=mine")
    context = {"server": server, "tool": tool, "row": Overview.of(server, [tool]).tools[0], "form": form}
    return render(request, "servers/run.html", context | {"key": uuid4().hex})
