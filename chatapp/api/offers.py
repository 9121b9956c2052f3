from typing import Any

from asgiref.sync import async_to_sync
from django.shortcuts import get_object_or_404
from ninja import Query, Router

from chatapp.api.attachments import AttachmentOut
from chatapp.api.requests import ApiRequest, Body, Page, Schema, Window, page
from chatapp.chats import offers
from chatapp.lib.errors import Conflict
from chatapp.servers.models import Server
from chatapp.servers.offers import Kind

router = Router()


class ArgumentOut(Schema):
    name: str
    description: str
    required: bool


class OfferOut(Schema):
    name: str
    title: str
    description: str
    arguments: list[ArgumentOut]


class Choice(Body):
    name: str
    arguments: dict[str, str] = {}


class TakenOut(Schema):
    text: str
    attachments: list[AttachmentOut]


def _usable(request: ApiRequest, pk: int) -> Server:
    return get_object_or_404(Server.objects.usable_by(request.auth), pk=pk)


def _list(request: ApiRequest, pk: int, kind: Kind, window: Window) -> Any:
    shelf = async_to_sync(offers.shelf)(request.auth, _usable(request, pk), kind)
    if shelf.problem:
        raise shelf.problem
    return page(shelf.offers, window)


def _take(request: ApiRequest, pk: int, kind: Kind, body: Choice) -> Any:
    try:
        taken = async_to_sync(offers.take)(request.auth, _usable(request, pk), kind, body.name, body.arguments)
    except offers.Unanswered as problem:
        raise Conflict(f"{problem}\n{problem.detail}".strip()) from None
    return {"text": taken.text, "attachments": taken.drafts}


@router.get("servers/{int:pk}/prompts", response=Page[OfferOut], summary="List a server's prompts")
def prompts(request: ApiRequest, pk: int, window: Query[Window]) -> Any:
    return _list(request, pk, Kind.PROMPTS, window)


@router.post("servers/{int:pk}/prompts", response={201: TakenOut}, summary="Get a prompt for your next message")
def get_prompt(request: ApiRequest, pk: int, body: Choice) -> Any:
    return _take(request, pk, Kind.PROMPTS, body)


@router.get("servers/{int:pk}/resources", response=Page[OfferOut], summary="List a server's resources")
def resources(request: ApiRequest, pk: int, window: Query[Window]) -> Any:
    return _list(request, pk, Kind.RESOURCES, window)


@router.post("servers/{int:pk}/resources", response={201: TakenOut}, summary="Get a resource for your next message")
def read_resource(request: ApiRequest, pk: int, body: Choice) -> Any:
    return _take(request, pk, Kind.RESOURCES, body)
