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
    decision: Literal["approve", "deny"]
    reason: str | None = None
    revision: int | None = None
    arguments: dict[str, Any] | None = None
    grant: Literal["chat", "always"] | None = None


class Settlement(Body):
    ran: StrictBool
    reason: str | None = None


class QueueFilters(Window):
    server: str = Field("", description="Its label.")
    tool: str = ""
    requester: str = Field("", description="A username.")
    state: str = Field("", description="A call here is “pending”, or “unknown” and to be settled.")


class PreviewOut(Schema):
    state: Literal["loading", "ready", "failed"]
    text: str


class CallOut(Schema):
    id: UUID
    server: str = Field(validation_alias="server_label")
    tool: str
    arguments: dict[str, Any]
    proposed_arguments: dict[str, Any] = Field(validation_alias="proposed")
    undeclared: dict[str, Any]
    revision: int
    state: str
    result: str | None
    attachments: list[AttachmentOut]
    note: str
    reason: str
    failure: TextOrNull = Field(validation_alias="failure_layer")
    mode: Literal["hosted", "direct"]
    by_hand: bool
    origin: Literal["chat", "hand", "agent"]
    agent: TextOrNull = Field(validation_alias="agent_name")
    may_have_run: bool = Field(validation_alias="was_restored")
    session_was_lost: bool
    identical_calls: list[UUID]
    kept_calls: list[UUID] = Field(
        description="Earlier kept calls of its tool, for which it needs a person, if you may see them."
    )
    retry_at: datetime | None
    late_answer: TextOrNull
    progress: dict[str, Any] | None
    preview: PreviewOut | None
    requirements: list[RequirementOut]
    decisions: list[DecisionOut]
    comments: list[CommentOut]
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
    call = visible_call(request, pk)
    actions.settle(call, request.auth, ran=body.ran, reason=body.reason or "")
    return call_out(call, request.auth)


@router.post("calls/{uuid:pk}/withdraw", response=CallOut, summary="Withdraw your waiting call")
def withdraw(request: ApiRequest, pk: UUID) -> Any:
    call = visible_call(request, pk)
    actions.withdraw(call, request.auth)
    return call_out(call, request.auth)
