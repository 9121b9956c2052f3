"""The parts of a call's answer that say how its review stands. Their names are those of receipts and of the record."""

from datetime import datetime
from decimal import Decimal
from typing import Any, Literal

from pydantic import Field

from chatapp.accounts.models import User
from chatapp.api.requests import Schema, TextOrNull
from chatapp.calls.gate.votes import totals_shown_to
from chatapp.calls.models import Call
from chatapp.calls.review import comments, story
from chatapp.lib.related import related


class RuleTotalsOut(Schema):
    per: str
    window: int = Field(description="In seconds.")
    count: int
    amounts: dict[str, Decimal]


class StageProgressOut(Schema):
    number: int = Field(description="From 1, within its rule.")
    asks_manager: bool
    manager: str | None
    escalate_to: str | None
    reached_at: datetime | None = Field(description="Null until the stage before is met.")
    escalated_at: datetime | None
    approved_by: list[str]


class RequirementOut(Schema):
    rule: TextOrNull
    reviewers: TextOrNull = Field(description="Null if it asks the requester.")
    approvals: int
    received: int
    self_approval: bool
    require_note: bool
    totals: RuleTotalsOut | None
    stage: StageProgressOut | None = Field(description="A rule with stages has a requirement for each.")


class VotersToken(Schema):
    id: int
    name: str


class DecisionOut(Schema):
    by: str
    decision: Literal["approve", "deny"]
    revision: int
    counted: bool
    not_counted_because: str | None
    edited: bool
    token: VotersToken | None
    via: Literal["slack"] | None
    reason: str
    at: datetime


class CommentOut(Schema):
    id: int
    author: str = Field(description="A username, or the name of the agent.")
    by_agent: bool
    text: str
    open: bool = Field(validation_alias="is_open", description="It is a reviewer's, and has had no answer.")
    created_at: datetime


def review_of(call: Call, viewer: User) -> dict[str, Any]:
    with_totals = totals_shown_to(call, viewer)
    requirements = [
        {
            "rule": need.rule_name,
            "reviewers": need.group_name,
            "approvals": need.approvals,
            "received": need.received,
            "self_approval": need.self_approval or not need.group_name,
            "require_note": need.require_note,
            "totals": need.totals if need in with_totals else None,
            "stage": need.stage_facts,
        }
        for need in call.stored_requirements
    ]
    return {
        "requirements": requirements,
        "decisions": [{"by": vote.username, **vote.facts} for vote in related(call, "decisions")],
        "comments": comments.shown_to(call, viewer),
        "has_story": story.is_shown_to(call, viewer),
    }
