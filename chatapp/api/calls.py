from datetime import datetime
from typing import Any, Literal
from uuid import UUID

from django.db.models import prefetch_related_objects
from django.shortcuts import get_object_or_404
from ninja import Query, Router
from pydantic import Field, StrictBool

from chatapp.accounts.models import User
from chatapp.api.attachments import AttachmentOut
from chatapp.api.requests import ApiRequest, Body, Extended, Page, Schema, TextOrNull, Window, page
from chatapp.api.reviews import CommentOut, DecisionOut, RequirementOut, review_of
from chatapp.calls.gate import twins
from chatapp.calls.gate.rulings import undeclared_marks
from chatapp.calls.models import Call
from chatapp.calls.previews import running, waiting
from chatapp.calls.previews.viewing import in_words, shown_to
from chatapp.calls.review import actions, comments, filters, queue
from chatapp.calls.sending import delays
from chatapp.chats import kept_calls
from chatapp.lib.prepared import remembering
from chatapp.lib.related import prefetch

router = Router()


class NewDecision(Body):
    decision: Literal["approve", "deny"] = Field(
        description="An approved call that has to wait for its server can still be denied."
    )
    reason: str | None = Field(None, description="Your note on an approval, or your reason for a denial.")
    revision: int | None = Field(
        None, description="The revision that you saw. It is required once the call was edited or its preview changed."
    )
    arguments: dict[str, Any] | None = Field(
        None,
        description="These edit the call. Arguments that the tool does not take get 422. So does a decimal number "
        "that would be rounded; up to 15 significant digits always pass.",
    )
    grant: Literal["chat", "always"] | None = Field(
        None, description="This also approves your later calls of the tool, in this chat or always."
    )


class Settlement(Body):
    ran: StrictBool = Field(description="Whether the tool ran, as you found in the other system.")
    reason: str | None = None


class QueueFilters(Window):
    server: str = Field("", description="Its label.")
    tool: str = ""
    requester: str = Field("", description="A username.")
    state: str = Field("", description="A call here is “pending”, or “unknown” and to be settled.")


class PreviewOut(Schema):
    """What the call would affect, as read from its server."""

    state: Literal["loading", "ready", "failed"]
    text: str


class CallOut(Schema):
    id: UUID
    server: str = Field(validation_alias="server_label")
    tool: str
    arguments: dict[str, Any]
    proposed_arguments: dict[str, Any] = Field(
        validation_alias="proposed", description="The arguments that the model proposed, before any edit."
    )
    undeclared: dict[str, Any] = Field(
        description="This has `true` at the place of each name in the arguments that the tool takes but does not "
        "declare."
    )
    revision: int = Field(description="It goes up when the call is edited or restored, or its preview changes.")
    state: str = Field(
        description="An open call is `pending` (it needs a decision), `approved` (not yet sent), `running`, "
        "`needs_input` (its server has asked a question) or `unknown` (it was sent, and no answer came). "
        "It ends as `succeeded`, `failed`, `denied`, `blocked`, `expired` or `cancelled`. `note`, "
        "`reason` and `failure` explain the state."
    )
    result: str | None = Field(description="The text that the model got.")
    attachments: list[AttachmentOut]
    note: str = Field(description="Sayso's words about the state, and the `message` of any rule.")
    reason: str = Field(description="The reason that a person gave.")
    failure: TextOrNull = Field(
        validation_alias="failure_layer", description="The layer that failed: `policy`, `tool` or `model`."
    )
    mode: Literal["hosted", "direct"]
    by_hand: bool
    origin: Literal["chat", "hand", "agent"] = Field(
        description="Whether the call came from a chat, was made by hand, or came from an agent."
    )
    agent: TextOrNull = Field(
        validation_alias="agent_name", description="The agent's name, or null if the call is not an agent's."
    )
    may_have_run: bool = Field(
        validation_alias="was_restored",
        description="This marks a call that was restored from a backup, and may have run since that was made.",
    )
    session_was_lost: bool
    identical_calls: list[UUID] = Field(description="The identical calls that `note` warns of.")
    kept_calls: list[UUID] = Field(
        description="Earlier kept calls of its tool, for which it needs a person, if you may see them."
    )
    retry_at: datetime | None = Field(description="When a call that could not be sent is next tried.")
    late_answer: TextOrNull = Field(description="The state that was reported after the call had been settled.")
    progress: dict[str, Any] | None
    preview: PreviewOut | None = Field(
        description="It is null if the call has no preview, or if the call does not ask you."
    )
    requirements: list[RequirementOut] = Field(
        description="Whose approval the call needs. A rule with stages has one for each stage."
    )
    decisions: list[DecisionOut] = Field(description="The votes so far.")
    comments: list[CommentOut] = Field(description="The conversation on the call's card.")
    has_story: bool = Field(description="Its requester has chosen turns of the chat to show.")
    requester: str = Field(validation_alias="requester_name")
    created_at: datetime
    expires_at: datetime | None


def _result_of(call: Call) -> str | None:
    if call.has_result:
        return call.result
    return "" if call.state == Call.State.SUCCEEDED else None


def _kept_calls_of(call: Call, viewer: User) -> list[UUID]:
    if not (earlier := [kept.pk for kept in kept_calls.shown_with(call)]):
        return []
    return list(Call.objects.visible_to(viewer).filter(pk__in=earlier).values_list("pk", flat=True))


def call_out(call: Call, viewer: User) -> Extended:
    identical, preview = twins.of(call), shown_to(call, viewer)
    notes = [call.note, *call.rule_messages, delays.why_unsent(call), *identical.values()]
    return Extended(
        call,
        note=" ".join(filter(None, notes)),
        identical_calls=list(identical),
        kept_calls=_kept_calls_of(call, viewer),
        undeclared=undeclared_marks(call),
        result=_result_of(call),
        attachments=list(call.attachments.all()) if call.parts else [],
        mode="hosted" if call.hosted else "direct",
        progress=(call.progress or None) if call.state == Call.State.RUNNING else None,
        preview={"state": preview.state, "text": in_words(preview)} if preview else None,
        **review_of(call, viewer),
    )


def calls_out(calls: list[Call], viewer: User) -> list[Extended]:
    prefetch(calls, "requirements", "decisions")
    prefetch_related_objects([call for call in calls if call.stored_requirements], "requester")
    prefetch([call for call in calls if call.has_previews], "previews")
    comments.read_ahead(calls)
    with remembering():
        return [call_out(call, viewer) for call in calls]


def visible_call(request: ApiRequest, pk: UUID) -> Call:
    return get_object_or_404(Call.objects.visible_to(request.auth), pk=pk)


@router.get("approvals", response=Page[CallOut], summary="List the calls that you can decide or settle now")
def approvals(request: ApiRequest, asked: Query[QueueFilters]) -> Any:
    found = page(filters.narrow(queue.waiting_for(request.auth), filters.chosen_in(asked.model_dump())), asked)
    return found | {"items": calls_out(found["items"], request.auth)}


@router.get("calls/{uuid:pk}", response=CallOut, summary="Read a call")
def show(request: ApiRequest, pk: UUID) -> Any:
    return call_out(visible_call(request, pk), request.auth)


@router.post("calls/{uuid:pk}/decision", response=CallOut, summary="Approve, edit or deny a call")
def decide(request: ApiRequest, pk: UUID, body: NewDecision) -> Any:
    """An approval waits for a preview that is loading. If you edit the arguments, your approval waits for the new
    preview, and does not count if the same read now gives another answer.
    """
    call = visible_call(request, pk)
    waiting.decide(
        call,
        request.auth,
        approve=body.decision == "approve",
        reason=body.reason or "",
        revision=body.revision,
        arguments=body.arguments,
        grant=body.grant or "",
    )
    return call_out(call, request.auth)


@router.post("calls/{uuid:pk}/preview", response=CallOut, summary="Try a failed preview again")
def try_preview_again(request: ApiRequest, pk: UUID) -> Any:
    running.try_again(visible_call(request, pk), request.auth)
    return show(request, pk)


@router.post("calls/{uuid:pk}/settle", response=CallOut, summary="Say whether a call with an unknown outcome ran")
def settle(request: ApiRequest, pk: UUID, body: Settlement) -> Any:
    """This is for a call whose state is `unknown`."""
    call = visible_call(request, pk)
    actions.settle(call, request.auth, ran=body.ran, reason=body.reason or "")
    return call_out(call, request.auth)


@router.post("calls/{uuid:pk}/withdraw", response=CallOut, summary="Withdraw your waiting call")
def withdraw(request: ApiRequest, pk: UUID) -> Any:
    call = visible_call(request, pk)
    actions.withdraw(call, request.auth)
    return call_out(call, request.auth)
