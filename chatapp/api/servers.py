from typing import Any

from django.db.models import F
from django.shortcuts import get_object_or_404
from ninja import Query, Router, Schema
from pydantic import StrictBool

from chatapp.api.auth import ApiRequest
from chatapp.api.paging import Page, Window, page
from chatapp.api.schemas import Body
from chatapp.lib.errors import Forbidden, Refused
from chatapp.servers import controls, pins
from chatapp.servers.models import Controls, Server
from chatapp.servers.models.servers import ServerQuerySet

router = Router()


class ToolOut(Schema):
    name: str
    definition: dict[str, Any] | None
    offered: dict[str, Any] | None
    offered_hash: str | None
    repeatable: bool


class ServerOut(Schema):
    id: int
    label: str
    personal: bool
    off: str | None
    tools: list[ToolOut]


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
    known = {server.label.lower(): server for server in servers.order_by(F("owner").asc(nulls_last=True))}
    if missing := [label for label in labels if label.strip().lower() not in known]:
        raise Refused(f"You have no server “{missing[0][:200]}”.")
    return [known[label.strip().lower()] for label in labels]


def _server_out(server: Server, is_owner: bool) -> dict[str, Any]:
    tools = [
        {
            "name": tool.name,
            "definition": None if tool.is_new else tool.definition,
            "offered": tool.offered,
            "offered_hash": tool.offered_pin or None,
            "repeatable": tool.is_repeatable,
        }
        for tool in (server.tools.all() if is_owner else server.enabled_tools)
    ]
    off = controls.why_off(server) or None
    return {"id": server.pk, "label": server.label, "personal": bool(server.owner_id), "off": off, "tools": tools}


@router.get("servers", response=Page[ServerOut])
def index(request: ApiRequest, window: Query[Window]) -> Any:
    managed = Server.objects.managed_by(request.auth)
    servers = Server.objects.known_to(request.auth).prefetch_related("tools")
    return page(servers, window, lambda server: _server_out(server, managed.contains(server)))


@router.post("servers/{int:pk}/accept", response=ServerOut)
def accept(request: ApiRequest, pk: int, body: Acceptance) -> Any:
    server = get_object_or_404(Server.objects.managed_by(request.auth), pk=pk)
    pins.accept(server, body.tools, request.auth)
    return _server_out(server, is_owner=True)


@router.post("kill-switch", response=SwitchOut)
def switch(request: ApiRequest, body: Switch) -> Any:
    if not request.auth.is_admin:
        raise Forbidden("Only an admin can do this.")
    shared = Server.objects.shared()
    controls.set_stopped(
        None if body.server is None else labelled(shared, [body.server])[0], body.stopped, request.auth
    )
    return {"all": Controls.current().all_stopped, "servers": [each.label for each in shared.filter(is_stopped=True)]}
