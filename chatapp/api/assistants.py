from typing import Annotated, Any

from django.shortcuts import get_object_or_404
from ninja import Query, Router
from pydantic import Field, StrictBool

from chatapp.accounts.models import User
from chatapp.api.conversations import ABOUT_OPTIONS, ConversationOut, conversation_out, model_named
from chatapp.api.requests import ApiRequest, Body, Extended, Name, Page, Schema, Window, page, with_example
from chatapp.api.servers import labelled
from chatapp.chats.assistants import actions, adopting
from chatapp.chats.assistants.templates import TEMPLATES
from chatapp.chats.history import titles
from chatapp.chats.models.assistants import Assistant, Toolkit
from chatapp.lib import locks
from chatapp.lib.errors import Refused
from chatapp.lib.text import storable
from chatapp.policy.overview import tools_shown_to
from chatapp.servers.models import Server

router = Router()
Names = Annotated[list[str], Field(max_length=500)]
EXAMPLE = {
    "name": "Order desk",
    "servers": {"store": ["get_order", "refund_order"]},
    "options": {"temperature": 0.2},
    "examples": [{"user": "Where is my order?", "assistant": "What is its number?"}],
}


class NewAssistantChat(Body):
    model_title: StrictBool = Field(False, description="Whether the model is asked to write the conversation's title.")


class Example(Body):
    user: str
    assistant: str


class Fields(Body):
    name: str = ""
    description: str = ""
    instructions: str = ""
    model: str | None = Field(None, description="The provider and the model, such as `main/gpt-4.1`.")
    options: dict[str, Any] = Field({}, description=ABOUT_OPTIONS)
    servers: dict[str, Names | None] | Names = Field(
        {},
        description="The names of the tools that it may use, by server label. Null gives all of a server's tools. So "
        "does a plain list of labels, except that in a `PATCH` each server then keeps its limit on tools.",
    )
    starters: Names = []
    examples: list[Example] = Field([], description="Exchanges that show the model how to answer.")


class Sharing(Body):
    users: Names = []
    groups: Names = []
    everyone: StrictBool = False


class Adoption(Body):
    template: str = Field(description="It is `docs-researcher`, `shopping-assistant` or `pricing-analyst`.")
    addresses: dict[str, str] = Field(
        {}, description="Other addresses for the template's servers, which go by `docs` and `shop`."
    )
    allow_reads: StrictBool = True


class SharingOut(Schema):
    users: list[Name] = Field(validation_alias="people")
    groups: list[Name]
    everyone: bool = Field(validation_alias="for_everyone")


class AssistantOut(Schema):
    id: int
    owner: Name
    name: str
    description: str
    instructions: str
    model: Name | None
    options: dict[str, Any]
    servers: dict[str, list[str] | None]
    starters: list[str]
    examples: list[dict[str, str]]
    gaps: list[str]
    sharing: SharingOut | None


def _out(assistant: Assistant, user: User) -> Extended:
    setup = actions.setup_for(assistant, user)
    return Extended(
        assistant,
        model=setup.model if assistant.model else None,
        options=assistant.options.as_set(),
        servers={server.label: names for server, names in setup.toolkit.items()},
        gaps=setup.gaps,
        sharing=assistant if assistant.owner == user else None,
    )


def _visible(request: ApiRequest, pk: int) -> Assistant:
    return get_object_or_404(Assistant.objects.visible_to(request.auth), pk=pk)


def _toolkit(given: dict[str, list[str] | None] | list[str], before: Toolkit, user: User) -> Toolkit:
    servers = labelled(Server.objects.usable_by(user), list(given))
    if isinstance(given, list):  # It says nothing of tools, so a server keeps the limit that it has.
        return {server: before.get(server) for server in servers}
    toolkit = dict(zip(servers, given.values(), strict=True))
    for server, names in toolkit.items():
        known = {tool.name for tool in tools_shown_to(user, server)}
        # Until a server has been listed, nobody knows its tools.
        if unknown := [name for name in names or [] if name not in known and (known or len(name) > 128)]:
            raise Refused(f"“{server.label}” has no tool “{storable(unknown[0][:128])}”.")
    return {server: names and [storable(name) for name in names] for server, names in toolkit.items()}


def _save(assistant: Assistant, body: Fields, user: User) -> Extended:
    actions.check_owner(assistant, user)
    given = body.model_dump(exclude_unset=True)
    for name in given.keys() - {"model", "options", "servers"}:
        setattr(assistant, name, given[name])
    if "model" in given:
        assistant.model = model_named(user, body.model) if body.model else None
    assistant.options = assistant.options.changed(body.options)
    toolkit = actions.setup_for(assistant, user).toolkit if assistant.pk else {}
    if "servers" in given:
        toolkit = _toolkit(body.servers, toolkit, user)
    actions.save_assistant(assistant, toolkit, user)
    return _out(assistant, user)


@router.get("assistants", response=Page[AssistantOut], summary="List the assistants that you may use")
def index(request: ApiRequest, window: Query[Window]) -> Any:
    return page(Assistant.objects.visible_to(request.auth), window, lambda each: _out(each, request.auth))


@router.post(
    "assistants", response={201: AssistantOut}, summary="Create an assistant", openapi_extra=with_example(EXAMPLE)
)
def create(request: ApiRequest, body: Fields) -> Any:
    return _save(Assistant(owner=request.auth), body, request.auth)


@router.post("assistants/from-template", response={201: AssistantOut}, summary="Create an assistant from a template")
def adopt(request: ApiRequest, body: Adoption) -> Any:
    if not (template := TEMPLATES.get(body.template)):
        raise Refused(f"template: Choose one of {', '.join(TEMPLATES)}.")
    usual = {slot.label: slot.url for slot in template.slots}
    if not body.addresses.keys() <= usual.keys():
        raise Refused(f"addresses: This template takes {', '.join(usual)}.")
    choices = {label: adopting.Choice(url, body.allow_reads) for label, url in (usual | body.addresses).items()}
    return _out(adopting.adopt(template, choices, request.auth), request.auth)


@router.get("assistants/{int:pk}", response=AssistantOut, summary="Read an assistant")
def show(request: ApiRequest, pk: int) -> Any:
    return _out(_visible(request, pk), request.auth)


@router.patch("assistants/{int:pk}", response=AssistantOut, summary="Change an assistant")
def change(request: ApiRequest, pk: int, body: Fields) -> Any:
    """The fields that you leave out stay as they are."""
    with locks.policy():
        return _save(_visible(request, pk), body, request.auth)


@router.delete("assistants/{int:pk}", response={204: None}, summary="Delete an assistant")
def delete(request: ApiRequest, pk: int) -> None:
    actions.delete_assistant(_visible(request, pk), request.auth)


@router.post("assistants/{int:pk}/sharing", response=AssistantOut, summary="Choose who may use an assistant")
def share(request: ApiRequest, pk: int, body: Sharing) -> Any:
    assistant, user = _visible(request, pk), request.auth
    actions.check_owner(assistant, user)
    known = {group.name.lower(): group for group in actions.groups_open_to(assistant)}
    if unknown := [name for name in body.groups if name.strip().lower() not in known]:
        raise Refused(f"There is no group “{storable(unknown[0][:150])}” that you can share with.")
    groups = [known[name.strip().lower()] for name in body.groups]
    actions.share(assistant, actions.people_named(body.users), groups, body.everyone, user)
    return _out(assistant, user)


@router.post("assistants/{int:pk}/copies", response={201: AssistantOut}, summary="Copy an assistant")
def copy(request: ApiRequest, pk: int) -> Any:
    return _out(actions.copy_for(_visible(request, pk), request.auth), request.auth)


@router.post(
    "assistants/{int:pk}/conversations",
    response={201: ConversationOut},
    summary="Start a conversation with an assistant",
)
def start(request: ApiRequest, pk: int, body: NewAssistantChat | None = None) -> Any:
    conversation = actions.start_chat(_visible(request, pk), request.auth)
    if body and body.model_title:
        titles.want(conversation)
    return conversation_out(request, conversation.pk)
