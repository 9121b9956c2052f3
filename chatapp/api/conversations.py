from datetime import datetime
from typing import Any, Literal
from uuid import UUID

from django.http import Http404
from ninja import Query, Router
from pydantic import Field, StrictBool

from chatapp.accounts.models import User
from chatapp.api.attachments import AttachmentOut
from chatapp.api.calls import CallOut, calls_out
from chatapp.api.requests import ApiRequest, Body, Extended, Name, Page, Schema, Window, page
from chatapp.api.servers import labelled
from chatapp.chats import actions, branches, kept_calls, steps
from chatapp.chats.history import actions as history
from chatapp.chats.history import titles
from chatapp.chats.history.search import Search
from chatapp.chats.models import Attachment, Conversation, Turn
from chatapp.chats.models.chats import own_chat
from chatapp.chats.options import Options
from chatapp.chats.turns import sign_in_waits
from chatapp.lib import locks
from chatapp.lib.errors import Refused
from chatapp.lib.text import storable
from chatapp.providers.models import ChatModel, models_offered_to
from chatapp.servers.models import Server
from chatapp.servers.models.servers import servers_usable_by

router = Router()
ABOUT_OPTIONS = (
    f"Any of {', '.join(f'`{name}`' for name in Options.model_fields)}."
    " Options that you leave out stay as they are, and null unsets one."
)


class ConversationSettings(Body):
    model: str | None = Field(default=None, description="The provider and the model, such as `main/gpt-4.1`.")
    servers: list[str] | None = Field(
        default=None,
        description="The labels of its servers. A new conversation by default gets all that need no sign-in from you.",
    )
    instructions: str | None = Field(default=None, description="What the model is told before the first message.")
    options: dict[str, Any] | None = Field(default=None, description=ABOUT_OPTIONS)


class NewConversation(ConversationSettings):
    model_title: StrictBool = Field(
        default=False, description="Whether the model is asked to write the conversation's title."
    )


class ConversationChange(ConversationSettings):
    title: str | None = None
    pinned: StrictBool | None = None
    archived: StrictBool | None = None


class NewMessage(Body):
    text: str
    attachments: list[UUID] = Field([], description="The ids of files from `POST attachments`. Each can be sent once.")
    keep_waiting: StrictBool = Field(
        False, description="Whether the calls that wait go on waiting, instead of being withdrawn."
    )


class MessageOut(Schema):
    role: Literal["user", "assistant"]
    text: str
    attachments: list[AttachmentOut] = Field([], exclude_if=lambda files: not files)


class TurnOut(Schema):
    id: UUID
    text: str = Field(description="Your message.")
    versions: list[UUID] = Field(
        description="The ids of all versions of this turn. `POST turns/{id}/view` shows another."
    )


class KeptCallOut(Schema):
    id: UUID
    state: str
    told: bool = Field(description="Whether the model has been given the call's outcome.")
    needs_sign_in: bool = Field(description="Whether the call waits for you to sign in to its server.")


class ErrorOut(Schema):
    layer: Literal["policy", "tool", "model"] = Field(
        description="What failed: `policy` for a refusal or a limit of Sayso's, `tool` for a server, and `model` for "
        "the provider or the model."
    )
    message: str
    detail: str


class LinkOut(Schema):
    url: str
    title: str


class StepOut(Schema):
    kind: Literal["reasoning", "web_search", "code_interpreter", "image_generation"]
    state: Literal["unfinished", "done", "failed"]
    text: str
    output: str
    links: list[LinkOut]


class ConversationSummary(Schema):
    id: UUID
    title: str
    state: Literal["idle", "running", "waiting"] = Field(
        description="It is `running` while an answer is under way, and `waiting` while that answer waits for someone."
    )
    model: Name | None
    updated_at: datetime
    expires_at: datetime | None
    pinned: bool = Field(validation_alias="is_pinned")
    archived: bool = Field(validation_alias="is_archived")
    unseen: bool = Field(validation_alias="is_unseen")


class FoundConversation(ConversationSummary):
    snippet: str


class ConversationOut(ConversationSummary):
    instructions: str
    options: dict[str, Any]
    servers: list[Name]
    messages: list[MessageOut]
    turns: list[TurnOut]
    calls: list[CallOut] = Field(
        description="The calls of the turns in view, in the order in which they were proposed."
    )
    hidden_calls: list[CallOut] = Field(description="Calls that ran, or may have, in versions that are not in view.")
    kept_calls: list[KeptCallOut] = Field(description="Calls that were kept waiting while the conversation went on.")
    steps: list[StepOut] = Field(description="What the model did at the provider, such as reasoning or searching.")
    citations: list[LinkOut]
    cut_off: bool = Field(description="Whether the last answer was cut off. Send a message to go on.")
    error: ErrorOut | None = Field(description="Why the last turn failed, or null if it did not.")
    notices: list[str]
    sign_ins: list[Name]


def conversation_out(request: ApiRequest, pk: UUID) -> Extended:
    # The turn's state is read before its contents, so "idle" never comes with half an answer.
    conversation = own(request, pk)
    last = conversation.head
    turns = Turn.objects.whole().leading_to(last)
    versions = branches.versions(turns)
    hidden = list(branches.hidden_writes(pk)) if branches.has_hidden_turns(pk) else []
    return Extended(
        conversation,
        options=conversation.options.as_set(),
        messages=[message for turn in turns for message in _messages(turn)],
        calls=calls_out([call for turn in turns for each in turn.responses.all() for call in each.calls], request.auth),
        turns=[Extended(turn, versions=versions[turn.parent_id]) for turn in turns],
        hidden_calls=calls_out(hidden, request.auth),
        kept_calls=_kept_calls_out(conversation),
        **_steps_out(turns),
        cut_off=bool(last and last.is_cut_off),
        error=error_out(last) if last else None,
        notices=last.notices if last else [],
        sign_ins=[wait.server for wait in sign_in_waits(last) if wait.server],
    )


def error_out(turn: Turn) -> dict[str, str] | None:
    if turn.state != Turn.State.FAILED:
        return None
    return {"layer": turn.error_layer, "message": turn.error_message, "detail": turn.error_detail}


def _kept_calls_out(conversation: Conversation) -> list[Extended]:
    if not conversation.has_kept_calls or not conversation.head:
        return []
    kept = kept_calls.in_view(conversation)
    calls, signing_in = list(kept), list(kept.awaiting_sign_in())
    untold = kept_calls.untold(conversation, conversation.head)
    return [Extended(call, told=call not in untold, needs_sign_in=call in signing_in) for call in calls]


def _steps_out(turns: list[Turn]) -> dict[str, Any]:
    """What the model did at the provider."""
    responses = [response for turn in turns for response in turn.kept_responses]
    items = [item.data for response in responses for item in response.items.all()]
    # Only a response that streams, or broke off, has progress.
    seen = [
        data
        for response in responses
        for data in [entry["item"] for entry in response.progress] or [item.data for item in response.items.all()]
    ]
    return {
        "steps": [step for data in seen if (step := steps.step_of(data))],
        "citations": list({link.url: link for data in items for link in steps.citations(data)}.values()),
    }


def _messages(turn: Turn) -> list[dict[str, Any]]:
    said = [
        (each.text, list(Attachment.objects.filter(item__response=each)) if each.hosted_tools else [])
        for each in turn.kept_responses
    ]
    answers = [{"role": "assistant", "text": text, "attachments": files} for text, files in said if text or files]
    return [{"role": "user", "text": turn.text, "attachments": list(turn.attachments.all())}, *answers]


def own(request: ApiRequest, pk: UUID) -> Conversation:
    if conversation := own_chat.first(request.auth.pk, pk):
        return conversation
    raise Http404


def model_named(user: User, reference: str) -> ChatModel:
    offered = ChatModel.objects.offered_to(user)
    if model := offered.named(storable(reference)).first():
        return model
    raise Refused(f"There is no model “{reference[:200]}”. There are: {', '.join(map(str, offered)) or 'none'}.")


def _servers(user: User, labels: list[str]) -> list[Server]:
    return labelled(servers_usable_by(user), labels)


@router.post("conversations", response={201: ConversationOut}, summary="Start a conversation")
def create(request: ApiRequest, body: NewConversation | None = None) -> Any:
    user, body = request.auth, body or NewConversation()
    model = model_named(user, body.model) if body.model else models_offered_to.first(user)
    servers = actions.usual_servers(user) if body.servers is None else _servers(user, body.servers)
    options = Options().changed(body.options or {})
    conversation = actions.create_conversation(user, model, servers, body.instructions or "", options)
    if body.model_title:
        titles.want(conversation)
    return conversation_out(request, conversation.pk)


@router.get("conversations", response=Page[FoundConversation], summary="List or search your conversations")
def index(request: ApiRequest, window: Query[Window], q: str = "", archived: bool | None = None) -> Any:
    search = Search(request.auth, q)
    found = search.chats() if archived is None else search.chats().filter(is_archived=archived)
    listed = page(found, window)
    hits = search.hits(listed["items"])
    items = [Extended(hit.chat, snippet="".join(text for text, _ in hit.snippet)) for hit in hits]
    return {**listed, "items": items}


@router.get("conversations/{uuid:pk}", response=ConversationOut, summary="Read a conversation's branch in view")
def show(request: ApiRequest, pk: UUID) -> Any:
    return conversation_out(request, pk)


@router.patch(
    "conversations/{uuid:pk}", response=ConversationOut, summary="Rename, pin, archive or configure a conversation"
)
def change(request: ApiRequest, pk: UUID, body: ConversationChange) -> Any:
    """The fields that you leave out stay as they are."""
    with locks.transaction():
        locks.requester(request.auth.pk)
        conversation = own(request, pk)
        if body.title is not None:
            actions.rename(conversation, body.title)
        if body.pinned is not None:
            history.pin(conversation, body.pinned)
        if body.archived is not None:
            history.archive(conversation, body.archived)
        if body.model_fields_set & ConversationSettings.model_fields.keys():
            actions.configure(
                conversation,
                model_named(request.auth, body.model) if body.model else conversation.model,
                list(conversation.servers.all()) if body.servers is None else _servers(request.auth, body.servers),
                conversation.instructions if body.instructions is None else body.instructions,
                conversation.options.changed(body.options or {}),
            )
    return conversation_out(request, pk)


@router.delete(
    "conversations/{uuid:pk}", response={204: None}, summary="Delete a conversation, here and at the provider"
)
def delete(request: ApiRequest, pk: UUID) -> None:
    actions.delete_conversation(own(request, pk))


@router.post(
    "conversations/{uuid:pk}/messages", response={202: ConversationOut}, summary="Send a message, which starts a turn"
)
def send(request: ApiRequest, pk: UUID, body: NewMessage) -> Any:
    """The answer comes at once, while the turn is still running. Follow it with `GET turns/{id}/events`.

    A message withdraws the calls that wait. With `keep_waiting`, direct calls go on waiting, and are listed in
    `kept_calls`. Hosted calls are withdrawn even then, and if only hosted calls wait, you get 409.
    """
    conversation, key = own(request, pk), request.headers.get("Idempotency-Key", "")
    actions.send_message(conversation, body.text, body.attachments, key, keep_waiting=body.keep_waiting)
    return conversation_out(request, pk)


@router.post("conversations/{uuid:pk}/stop", response={202: ConversationOut}, summary="Stop the open turn")
def stop(request: ApiRequest, pk: UUID) -> Any:
    actions.stop(own(request, pk))
    return conversation_out(request, pk)


@router.post(
    "conversations/{uuid:pk}/retry", response={202: ConversationOut}, summary="Go on from where the last turn failed"
)
def retry(request: ApiRequest, pk: UUID) -> Any:
    actions.retry(own(request, pk))
    return conversation_out(request, pk)
