from datetime import date
from typing import Any, Literal
from uuid import UUID

from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404
from ninja import Query, Router
from pydantic import Field

from chatapp.api.requests import ApiRequest, Page, Schema, Seconds, TextOrNull, Window, page
from chatapp.calls.evidence import receipts
from chatapp.calls.models import Call
from chatapp.calls.review import activity, rule_figures

router = Router()


class Search(Schema):
    q: str = Field("", max_length=200)
    state: Call.State | None = None
    server: str = Field("", max_length=200)
    tool: str = Field("", max_length=200)
    requester: str = Field("", max_length=200)
    origin: Literal["chat", "hand", "agent"] | None = None
    agent: str = Field("", max_length=200)
    decided_by: str = Field("", max_length=200)
    since: date | None = None
    until: date | None = None

    def filters(self) -> activity.Filters:
        return activity.Filters(**self.model_dump(exclude_none=True))


class RuleFiguresOut(Schema):
    rule_id: int | None = Field(description="Null for the calls that were put to a person although no rule asked")
    name: TextOrNull
    owner: TextOrNull = Field(description="Of a personal rule")
    deleted: bool = Field(validation_alias="is_deleted")
    calls: int = Field(description="The sum of the next six")
    approved: int = Field(description="Cleared to be sent after a person's approval")
    granted: int = Field(description="Cleared by a grant alone")
    denied: int
    expired: int = Field(description="Before a decision")
    waiting: int
    withdrawn: int = Field(description="Withdrawn, blocked or otherwise ended before a decision")
    denial_rate: float | None = Field(description="denied / (approved + denied)")
    median_wait: Seconds | None = Field(
        description="Seconds from proposal to decision, of the approved and denied calls"
    )
    p90_wait: Seconds | None = Field(
        description="The shortest wait, in seconds, that at least 90% of those did not exceed"
    )


@router.get("activity", response=Page[dict[str, Any]], summary="Search the record of calls")
def index(request: ApiRequest, search: Query[Search], window: Query[Window]) -> Any:
    listed = page(activity.find(request.auth, search.filters()), window)
    full = activity.in_full(request.auth, listed["items"])
    items = [
        {**activity.as_row(seen), "salt": receipts.salt_of(seen.call) if seen.call.pk in full else None}
        for seen in activity.shown_to(request.auth, listed["items"])
    ]
    return {**listed, "items": items}


@router.get("activity/export", summary="Export the record of calls")
def export(
    request: ApiRequest, search: Query[Search], format: Literal["jsonl", "csv"] = "jsonl"
) -> StreamingHttpResponse:
    return activity.export(activity.find(request.auth, search.filters()), format)


@router.get("activity/rules", response=Page[RuleFiguresOut], summary="Read waits and denial rates by rule")
def by_rule(request: ApiRequest, search: Query[Search], window: Query[Window]) -> Any:
    """This takes the filters of `GET activity`."""
    return page(rule_figures.by_rule(request.auth, search.filters()), window)


@router.get("activity/key", summary="Get the public key that checks receipts")
def key(request: ApiRequest) -> HttpResponse:
    return receipts.download_key()


@router.get("calls/{uuid:pk}/receipt", summary="Get a call's signed receipt")
def receipt(request: ApiRequest, pk: UUID) -> HttpResponse:
    get_object_or_404(Call.objects.on_record_for(request.auth).only("pk"), pk=pk)
    return receipts.download(pk)
