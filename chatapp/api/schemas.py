from datetime import datetime
from typing import Annotated, Any, Literal
from uuid import UUID

from ninja import Schema
from pydantic import BeforeValidator, ConfigDict, Field, StrictBool

from chatapp.calls.gate import twins
from chatapp.calls.gate.rulings import undeclared_marks
from chatapp.calls.models import Call
from chatapp.calls.sending import delays
from chatapp.chats import branches, steps
from chatapp.chats.models import Attachment, Conversation, Turn
from chatapp.chats.turns import sign_in_waits

Name = Annotated[str, BeforeValidator(str)]  # In an answer, a person or a group stands as its name.


class Body(Schema):
    # A key that we ignored could be the very thing that the caller thinks they approved.
    model_config = ConfigDict(extra="forbid")


class ConversationSettings(Body):
    model: str | None = None
    servers: list[str] | None = None
    instructions: str | None = None
    options: dict[str, Any] | None = None


class NewConversation(ConversationSettings):
    model_title: StrictBool = False


class ConversationChange(ConversationSettings):
    title: str | None = None
    pinned: StrictBool | None = None
    archived: StrictBool | None = None


class NewMessage(Body):
    text: str
    attachments: list[UUID] = []


class NewDecision(Body):
    decision: Literal["approve", "deny"]
    reason: str | None = None
    revision: int | None = None
    arguments: dict[str, Any] | None = None
    grant: Literal["chat", "always"] | None = None


class Settlement(Body):
    ran: StrictBool
    reason: str | None = None


class AttachmentOut(Schema):
    id: UUID
    name: str
    media_type: str
    size: int
    source: str
    encoding: str = Field(description="Of a text file. It is empty for UTF-8.")
    encoding_is_guess: bool
    sample: list[str] = Field(description="A few lines that another encoding would change.")


class CallOut(Schema):
    id: UUID
    server: str
    tool: str
    arguments: dict[str, Any]
    proposed_arguments: dict[str, Any]
    undeclared: dict[str, Any]
    revision: int
    state: str
    result: str | None
    attachments: list[AttachmentOut]
    note: str
    reason: str
    failure: str | None
    mode: Literal["hosted", "direct"]
    by_hand: bool
    may_have_run: bool
    session_was_lost: bool
    identical_calls: list[UUID]
    retry_at: datetime | None
    late_answer: str | None
    progress: dict[str, Any] | None
    requester: str
    created_at: datetime
    expires_at: datetime | None


def _result_of(call: Call) -> str | None:
    if call.has_result:
        return call.result
    return "" if call.state == Call.State.SUCCEEDED else None


def call_out(call: Call) -> dict[str, Any]:
    same = ("id", "tool", "arguments", "revision", "state", "reason", "created_at", "expires_at", "retry_at")
    identical = twins.of(call)
    notes = [call.note, delays.why_unsent(call), *(twin.warning for twin in identical)]
    return {
        **{name: getattr(call, name) for name in same},
        "note": " ".join(filter(None, notes)),
        "identical_calls": [twin.pk for twin in identical],
        "late_answer": call.late_answer or None,
        "server": call.server_label,
        "proposed_arguments": call.proposed,
        "undeclared": undeclared_marks(call),
        "result": _result_of(call),
        "attachments": list(call.attachments.all()) if call.parts else [],
        "failure": call.failure_layer or None,
        "mode": "hosted" if call.hosted else "direct",
        "by_hand": call.by_hand,
        "may_have_run": call.was_restored,
        "session_was_lost": call.session_was_lost,
        "progress": (call.progress or None) if call.state == Call.State.RUNNING else None,
        "requester": call.requester_name,
    }


class MessageOut(Schema):
    role: Literal["user", "assistant"]
    text: str
    attachments: list[AttachmentOut] = Field([], exclude_if=lambda files: not files)


class TurnOut(Schema):
    id: UUID
    text: str
    versions: list[UUID]


class ErrorOut(Schema):
    layer: Literal["policy", "tool", "model"]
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
    state: Literal["idle", "running", "waiting"]
    model: str | None
    updated_at: datetime
    expires_at: datetime | None
    pinned: bool
    archived: bool
    unseen: bool


class FoundConversation(ConversationSummary):
    snippet: str


class ConversationOut(ConversationSummary):
    instructions: str
    options: dict[str, Any]
    servers: list[str]
    messages: list[MessageOut]
    turns: list[TurnOut]
    calls: list[CallOut]
    hidden_calls: list[CallOut]
    steps: list[StepOut]
    citations: list[LinkOut]
    cut_off: bool
    error: ErrorOut | None
    notices: list[str]
    sign_ins: list[str]


def conversation_summary(conversation: Conversation) -> dict[str, Any]:
    return {
        **{name: getattr(conversation, name) for name in ("id", "title", "state", "updated_at", "expires_at")},
        **{name: getattr(conversation, f"is_{name}") for name in ("pinned", "archived", "unseen")},
        "model": str(conversation.model) if conversation.model else None,
    }


def conversation_out(conversation: Conversation) -> dict[str, Any]:
    # The turn's state is read before its contents, so "idle" never comes with half an answer.
    conversation.refresh_from_db()
    summary, last = conversation_summary(conversation), conversation.head
    turns = Turn.objects.whole().leading_to(last)
    versions = branches.versions(turns)
    return {
        **summary,
        "instructions": conversation.instructions,
        "options": conversation.options.as_set(),
        "servers": [server.label for server in conversation.servers.all()],
        "messages": [message for turn in turns for message in _messages(turn)],
        "calls": [call_out(call) for turn in turns for each in turn.responses.all() for call in each.calls],
        "turns": [{"id": turn.pk, "text": turn.text, "versions": versions[turn.parent_id]} for turn in turns],
        "hidden_calls": [call_out(call) for call in branches.hidden_writes(conversation.pk)],
        **_steps_out(turns),
        "cut_off": bool(last and last.is_cut_off),
        "error": error_out(last) if last else None,
        "notices": last.notices if last else [],
        "sign_ins": [wait.server.label for wait in sign_in_waits(last) if wait.server],
    }


def error_out(turn: Turn) -> dict[str, str] | None:
    if turn.state != Turn.State.FAILED:
        return None
    return {"layer": turn.error_layer, "message": turn.error_message, "detail": turn.error_detail}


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
