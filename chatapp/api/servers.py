from datetime import datetime
from typing import Any, Literal

from asgiref.sync import async_to_sync
from django.db.models import F
from django.shortcuts import get_object_or_404
from ninja import Query, Router, Schema, Status
from pydantic import StrictBool

from chatapp.accounts.models import User
from chatapp.api import server_changes
from chatapp.api.auth import ApiRequest
from chatapp.api.paging import Page, Window, page
from chatapp.api.schemas import Body, CallOut, call_out
from chatapp.calls.by_hand import run_by_hand
from chatapp.lib import locks
from chatapp.lib.errors import Conflict, Forbidden, Refused
from chatapp.policy.actions import delete_server
from chatapp.policy.overview import Overview, ToolState, tools_shown_to
from chatapp.providers.models import Provider
from chatapp.servers import controls, pins, switches
from chatapp.servers.address_warnings import cautions
from chatapp.servers.auth.sign_in_status import sign_in_of
from chatapp.servers.listings import refresh_tools
from chatapp.servers.models import Controls, Server
from chatapp.servers.models.servers import ServerQuerySet
from chatapp.servers.modes import ways_to

router = Router()


class ToolOut(Schema):
    name: str
    title: str | None
    definition: dict[str, Any] | None
    offered: dict[str, Any] | None
    offered_hash: str | None
    repeatable: bool
    on: bool
    claims_read_only: bool
    tokens: int
    effect: str
    rules: list[str]
    conditional_rules: list[str]


class ModeOut(Schema):
    mode: Literal["hosted", "direct"]
    why: str
    providers: list[str]


class ServerOut(Schema):
    id: int
    label: str
    url: str | None
    mode: Literal["auto", "hosted", "direct"]
    description: str
    personal: bool
    off: str | None
    error: str | None
    error_detail: str | None
    cautions: list[str]
    sign_in: Literal["signed_in", "needed", "optional"] | None
    listed_at: datetime | None
    modes: list[ModeOut]
    tokens: int
    tools: list[ToolOut]


class ToolSwitches(Body):
    preset: Literal["all", "reads"] | None = None
    tools: dict[str, StrictBool] = {}


class NewCall(Body):
    tool: str
    arguments: dict[str, Any] = {}


class Acceptance(Body):
    tools: dict[str, str]


class Switch(Body):
    stopped: StrictBool
    server: str | None = None


class SwitchOut(Schema):
    all: bool
    servers: list[str]


def labelled(servers: ServerQuerySet, labels: list[str]) -> list[Server]:
    """A shared server keeps its label if a personal one has the same."""
    by_label = {server.label.lower(): server for server in servers.order_by(F("owner").asc(nulls_last=True))}
    if missing := [label for label in labels if label.strip().lower() not in by_label]:
        raise Refused(f"You have no server “{missing[0][:200]}”.")
    return [by_label[label.strip().lower()] for label in labels]


def _tool_out(row: ToolState) -> dict[str, Any]:
    tool = row.tool
    return {
        "name": tool.name,
        "title": None if tool.is_new else tool.accepted_title or None,
        "definition": None if tool.is_new else tool.definition,
        "offered": tool.offered,
        "offered_hash": tool.offered_pin or None,
        "repeatable": row.is_repeatable,
        "on": row.is_on,
        "claims_read_only": tool.claims_read_only,
        "tokens": row.tokens,
        "effect": row.verdict.effect,
        "rules": [rule.name for rule in row.verdict.rules],
        "conditional_rules": [rule.name for rule in row.conditional],
    }


def server_out(server: Server, user: User) -> dict[str, Any]:
    is_owner = Server.objects.managed_by(user).contains(server)
    overview = Overview.of(server, tools_shown_to(user, server))
    ways, status = ways_to(server, Provider.objects.all()), server.status_for(user)
    return {
        "id": server.pk,
        "label": server.label,
        "url": server.shown_url if is_owner and server.url else None,
        "mode": server.mode,
        "description": server.description,
        "personal": bool(server.owner_id),
        "off": controls.why_off(server) or None,
        "error": status.error or None,
        "error_detail": (status.error_detail or None) if is_owner else None,
        "cautions": cautions(server.url) if is_owner else [],
        "sign_in": sign_in.state if (sign_in := sign_in_of(server, user)) else None,
        "listed_at": server.listed_at,
        "modes": [{"mode": way.mode, "why": way.why, "providers": names} for way, names in ways.items()],
        "tokens": overview.tokens,
        "tools": [_tool_out(row) for row in (overview.tools if is_owner else overview.offered)],
    }


def known(request: ApiRequest, pk: int) -> Server:
    return get_object_or_404(Server.objects.known_to(request.auth), pk=pk)


def _managed(request: ApiRequest, pk: int) -> Server:
    return get_object_or_404(Server.objects.managed_by(request.auth), pk=pk)


def _listed(server: Server, user: User) -> Server:
    """One from the `apply` file has no tools until it is first used."""
    if not server.listed_at and not controls.why_off(server):
        async_to_sync(refresh_tools)(server, user)
        if not server.is_pinned:
            raise Conflict(f"The tools of “{server.label}” could not be listed. {server.status_for(user).error}")
    return server


@router.get("servers", response=Page[ServerOut])
def index(request: ApiRequest, window: Query[Window]) -> Any:
    servers = Server.objects.known_to(request.auth).prefetch_related("tools")
    return page(servers, window, lambda server: server_out(server, request.auth))


@router.get("servers/{int:pk}", response=ServerOut)
def show(request: ApiRequest, pk: int) -> Any:
    return server_out(known(request, pk), request.auth)


@router.patch("servers/{int:pk}", response=ServerOut)
def change(request: ApiRequest, pk: int, body: server_changes.ServerChange) -> Any:
    server = get_object_or_404(request.auth.servers, pk=pk)
    server_changes.save(server, body, request.auth)
    async_to_sync(refresh_tools)(server, request.auth)
    return server_out(server, request.auth)


@router.delete("servers/{int:pk}", response={204: None})
def delete(request: ApiRequest, pk: int) -> Any:
    delete_server(get_object_or_404(request.auth.servers, pk=pk), request.auth)
    return Status(204, None)


@router.post("servers/{int:pk}/test", response=ServerOut)
def test(request: ApiRequest, pk: int) -> Any:
    server = _managed(request, pk)
    async_to_sync(refresh_tools)(server, request.auth)
    return server_out(server, request.auth)


@router.post("servers/{int:pk}/tools", response=ServerOut)
def switch_tools(request: ApiRequest, pk: int, body: ToolSwitches) -> Any:
    server = _listed(_managed(request, pk), request.auth)
    with locks.policy():
        if body.preset:
            switches.choose(server, body.preset, request.auth)
        switches.flip(server, body.tools, request.auth)
    return server_out(server, request.auth)


@router.post("servers/{int:pk}/calls", response={201: CallOut})
def run(request: ApiRequest, pk: int, body: NewCall) -> Any:
    server = _listed(known(request, pk), request.auth)
    key = request.headers.get("Idempotency-Key", "")
    return Status(201, call_out(run_by_hand(request.auth, server, body.tool, body.arguments, key=key)))


@router.post("servers/{int:pk}/accept", response=ServerOut)
def accept(request: ApiRequest, pk: int, body: Acceptance) -> Any:
    server = _managed(request, pk)
    pins.accept(server, body.tools, request.auth)
    return server_out(server, request.auth)


@router.post("kill-switch", response=SwitchOut)
def switch(request: ApiRequest, body: Switch) -> Any:
    _check_admin(request.auth)
    shared = Server.objects.shared()
    controls.set_stopped(
        None if body.server is None else labelled(shared, [body.server])[0], body.stopped, request.auth
    )
    return switches_for(request.auth)


def switches_for(user: User) -> dict[str, Any]:
    _check_admin(user)
    stopped = Server.objects.shared().filter(is_stopped=True)
    return {"all": Controls.current().all_stopped, "servers": [each.label for each in stopped]}


def _check_admin(user: User) -> None:
    if not user.is_admin:
        raise Forbidden("Only an admin can do this.")
