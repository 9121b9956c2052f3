from collections.abc import Iterable
from datetime import datetime
from typing import Any, Literal

from asgiref.sync import async_to_sync
from django.shortcuts import get_object_or_404
from ninja import Query, Router
from pydantic import Field, StrictBool

from chatapp.accounts.models import User
from chatapp.api.calls import CallOut, call_out
from chatapp.api.declared_previews import DeclaredPreviewIn, DeclaredPreviewOut, change_previews, previews_out
from chatapp.api.requests import ApiRequest, Body, Extended, Name, Page, Schema, TextOrNull, Window, check_admin, page
from chatapp.calls.by_hand import run_by_hand
from chatapp.lib import locks
from chatapp.lib.addresses import looks_private, same_origin, validate_url
from chatapp.lib.errors import Conflict, Refused
from chatapp.lib.text import storable
from chatapp.policy.actions import delete_server
from chatapp.policy.overview import Overview, ToolState, tools_shown_to
from chatapp.providers.models import Provider
from chatapp.servers import controls, pins
from chatapp.servers.actions import choose_preset, flip_switches, save_server
from chatapp.servers.auth.access import sign_in_of
from chatapp.servers.listings import refresh_tools
from chatapp.servers.mcp.failures import PRIVATE
from chatapp.servers.models import Controls, Server
from chatapp.servers.models.credentials import bare_token
from chatapp.servers.models.url_keys import cautions
from chatapp.servers.modes import ways_to

router = Router()


class ToolOut(Schema):
    name: str = Field(validation_alias="tool.name")
    title: TextOrNull
    definition: dict[str, Any] | None
    offered: dict[str, Any] | None = Field(validation_alias="tool.offered")
    offered_hash: TextOrNull = Field(
        validation_alias="tool.offered_pin",
        description="Send this to `POST servers/{id}/accept` to accept a tool that is held.",
    )
    repeatable: bool = Field(validation_alias="is_repeatable")
    on: bool = Field(validation_alias="is_on")
    claims_read_only: bool = Field(validation_alias="tool.claims_read_only")
    tokens: int
    effect: str = Field(validation_alias="verdict.effect")
    rules: list[Name] = Field(validation_alias="verdict.rules")
    conditional_rules: list[Name] = Field(validation_alias="conditional")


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
    agents: bool = Field(description="Whether the server is set to be offered to agents.")
    offered_to_agents: bool = Field(
        validation_alias="is_offered_to_agents",
        description="Whether agents can use it. Unlike `agents`, this also counts the admins' choice.",
    )
    off: TextOrNull
    error: TextOrNull
    error_detail: TextOrNull
    cautions: list[str]
    sign_in: Literal["signed_in", "needed", "optional"] | None
    listed_at: datetime | None
    modes: list[ModeOut]
    tokens: int
    tools: list[ToolOut]
    previews: dict[str, DeclaredPreviewOut] | None = Field(description="A shared server's, by tool, for admins.")


class ServerChange(Body):
    label: str | None = None
    url: str | None = Field(
        None, description="If you send back the `•••` that hides a key in the address, the key is kept."
    )
    description: str | None = None
    mode: Literal["auto", "hosted", "direct"] | None = None
    agents: StrictBool | None = Field(None, description="Whether the server is offered to agents.")
    token: str | None = None
    headers: dict[str, str] | None = None
    previews: dict[str, DeclaredPreviewIn] | None = Field(
        None, description="An admin gives this to replace all of a shared server's previews, by tool."
    )


class ToolSwitches(Body):
    preset: Literal["all", "reads"] | None = Field(
        None,
        description="This is applied first. It switches on all tools, or only those that the server says only read.",
    )
    tools: dict[str, StrictBool] = Field({}, description="True or false for each tool, by name.")


class NewCall(Body):
    tool: str
    arguments: dict[str, Any] = Field(
        {},
        description="Arguments that the tool does not take get 422. So does a decimal number that would be rounded; "
        "up to 15 significant digits always pass.",
    )


class Acceptance(Body):
    tools: dict[str, str] = Field(description="Each held tool's `offered_hash`, by the tool's name.")


class Switch(Body):
    stopped: StrictBool
    server: str | None = Field(None, description="A shared server's label. Without one, the switch is for all tools.")


class SwitchOut(Schema):
    all: bool = Field(description="Whether all tools are stopped.")
    servers: list[str] = Field(description="The labels of the servers that are stopped.")


def labelled(servers: Iterable[Server], labels: list[str]) -> list[Server]:
    """A shared server keeps its label if a personal one has the same."""
    by_label = {server.label.lower(): server for server in sorted(servers, key=lambda each: not each.owner_id)}
    if missing := [label for label in labels if label.strip().lower() not in by_label]:
        raise Refused(f"You have no server “{missing[0][:200]}”.")
    return [by_label[label.strip().lower()] for label in labels]


def _tool_out(row: ToolState) -> Extended:
    if row.tool.is_new:
        return Extended(row, title=None, definition=None)
    return Extended(row, title=row.tool.accepted_title, definition=row.tool.definition)


def server_out(server: Server, user: User) -> Extended:
    is_owner = Server.objects.managed_by(user).contains(server)
    overview = Overview.of(server, tools_shown_to(user, server))
    ways, status = ways_to(server, Provider.objects.all()), server.status_for(user)
    return Extended(
        server,
        url=server.shown_url if is_owner and server.url else None,
        personal=bool(server.owner_id),
        off=controls.why_off(server),
        error=status.error,
        error_detail=status.error_detail if is_owner else None,
        cautions=cautions(server.url) if is_owner else [],
        sign_in=sign_in.state if (sign_in := sign_in_of(server, user)) else None,
        modes=[Extended(way, providers=names) for way, names in ways.items()],
        tokens=overview.tokens,
        tools=[_tool_out(row) for row in (overview.tools if is_owner else overview.offered)],
        previews=previews_out(server, user),
    )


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


@router.get("servers", response=Page[ServerOut], summary="List your servers and the shared ones")
def index(request: ApiRequest, window: Query[Window]) -> Any:
    servers = Server.objects.known_to(request.auth).prefetch_related("tools")
    return page(servers, window, lambda server: server_out(server, request.auth))


@router.get("servers/{int:pk}", response=ServerOut, summary="Read a server and its tools")
def show(request: ApiRequest, pk: int) -> Any:
    return server_out(known(request, pk), request.auth)


@router.patch("servers/{int:pk}", response=ServerOut, summary="Change a personal server, or a shared one's previews")
def change(request: ApiRequest, pk: int, body: ServerChange) -> Any:
    """Every field but `previews` is for a personal server.

    If you change the host, give the server's `token` and `headers` again, or give empty ones.
    """
    given = body.model_dump(exclude_none=True, exclude={"previews"})
    if body.previews is not None:
        server = known(request, pk)
        if given and not server.owner_id:
            raise Refused("Of a shared server, only “previews” can be changed here.")
        change_previews(server, body.previews, request.auth)
        return server_out(server, request.auth)
    server = get_object_or_404(request.auth.servers, pk=pk)
    if body.url is not None:
        given["url"] = server.url_from(body.url)
        validate_url(given["url"])
        if looks_private(body.url) and not server.may_be_private:
            raise Refused(str(PRIVATE))
        # Otherwise a stolen API token could have the server's secrets sent to a host of the thief's.
        kept = [name for name in ("token", "headers") if getattr(server, name) and name not in given]
        has_moved = not same_origin(body.url, server.url)
        if has_moved and server.oauth_client_secret:
            raise Refused("This server has an OAuth client secret, so its host can be changed only on its page.")
        if has_moved and kept:
            needs = " and ".join(f"“{name}”" for name in kept)
            raise Refused(f"The host has changed. Give {needs} again, or empty.")
    if body.token:
        given["token"] = bare_token(body.token)
    for name, value in given.items():
        setattr(server, name, storable(value) if isinstance(value, str) else value)
    save_server(server, request.auth)
    async_to_sync(refresh_tools)(server, request.auth)
    return server_out(server, request.auth)


@router.delete("servers/{int:pk}", response={204: None}, summary="Remove a personal server and its rules")
def delete(request: ApiRequest, pk: int) -> None:
    delete_server(get_object_or_404(request.auth.servers, pk=pk), request.auth)


@router.post("servers/{int:pk}/test", response=ServerOut, summary="Connect, and list the tools again")
def test(request: ApiRequest, pk: int) -> Any:
    server = _managed(request, pk)
    async_to_sync(refresh_tools)(server, request.auth)
    return server_out(server, request.auth)


@router.post("servers/{int:pk}/tools", response=ServerOut, summary="Switch tools on or off")
def switch_tools(request: ApiRequest, pk: int, body: ToolSwitches) -> Any:
    server = _listed(_managed(request, pk), request.auth)
    with locks.policy():
        if body.preset:
            choose_preset(server, body.preset, request.auth)
        flip_switches(server, body.tools, request.auth)
    return server_out(server, request.auth)


@router.post("servers/{int:pk}/calls", response={201: CallOut}, summary="Call a tool by hand, through the gate")
def run(request: ApiRequest, pk: int, body: NewCall) -> Any:
    server = _listed(known(request, pk), request.auth)
    key = request.headers.get("Idempotency-Key", "")
    return call_out(run_by_hand(request.auth, server, body.tool, body.arguments, key=key), request.auth)


@router.post("servers/{int:pk}/accept", response=ServerOut, summary="Accept tools that are new or have changed")
def accept(request: ApiRequest, pk: int, body: Acceptance) -> Any:
    """If a tool has changed again since you read it, you get 409."""
    server = _managed(request, pk)
    pins.accept(server, body.tools, request.auth)
    return server_out(server, request.auth)


@router.post("kill-switch", response=SwitchOut, summary="Stop or resume one server's tools, or all (admins)")
def switch(request: ApiRequest, body: Switch) -> Any:
    check_admin(request.auth)
    server = None if body.server is None else labelled(Server.objects.shared(), [body.server])[0]
    controls.set_stopped(server, body.stopped, request.auth)
    return switches_for(request.auth)


def switches_for(user: User) -> dict[str, Any]:
    check_admin(user)
    stopped = Server.objects.shared().filter(is_stopped=True)
    return {"all": Controls.current().all_stopped, "servers": [each.label for each in stopped]}
