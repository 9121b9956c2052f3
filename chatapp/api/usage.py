from datetime import date, datetime
from typing import Any, Literal
from uuid import UUID

from django.conf import settings
from django.db.models import F
from django.http import StreamingHttpResponse
from django.shortcuts import get_object_or_404
from ninja import Query, Router
from pydantic import Field

from chatapp.api.conversations import own
from chatapp.api.requests import ApiRequest, Extended, Name, Page, Schema, Seconds, TextOrNull, Window, page
from chatapp.api.turns import own_turn
from chatapp.chats.traces import usage_export
from chatapp.chats.traces.models import Exchange
from chatapp.chats.traces.requests import SentRequest
from chatapp.chats.traces.timeline import timeline
from chatapp.chats.traces.usage_report import report
from chatapp.lib.text import tidy
from chatapp.usage.budgets import standings
from chatapp.usage.models import Budget, Charge
from chatapp.usage.months import Month
from chatapp.usage.totals import Totals, total, totals_by

router = Router()


class ChargeOut(Schema):
    input_tokens: int | None
    cached_tokens: int | None
    output_tokens: int | None
    reasoning_tokens: int | None
    cost: float | None = Field(description="It is null if the cost is unknown.")
    estimate: float | None = Field(
        description="An estimate of the cost that is unknown, which budgets count in its place."
    )


class TotalsOut(ChargeOut):
    """Each figure sums what is known, and is null if nothing is."""

    requests: int = Field(description="The number of requests to a provider.")
    without_cost: int = Field(description="The number of requests that are missing from `cost`.")
    without_tokens: int = Field(description="The number of requests that are missing from the counts of tokens.")


class DayTotals(TotalsOut):
    day: date


class UserTotals(TotalsOut):
    user: str


class GroupTotals(TotalsOut):
    group: TextOrNull = Field(description="Null for requests in no group. A request counts in each of its groups.")


class ModelTotals(TotalsOut):
    model: str


class TurnTotals(TotalsOut):
    id: UUID


class ServerFiguresOut(Schema):
    server: str
    sent: int
    failed: int
    unknown: int
    waiting: int
    expired: int
    decided: int
    median_wait: Seconds | None = Field(description="In seconds.")
    longest_wait: Seconds | None = Field(description="In seconds.")


class UsageOut(Schema):
    month: str
    currency: str
    total: TotalsOut
    days: list[DayTotals]
    users: list[UserTotals]
    groups: list[GroupTotals]
    models: list[ModelTotals]
    servers: list[ServerFiguresOut]


class ConversationUsageOut(Schema):
    total: TotalsOut
    turns: list[TurnTotals]


class BudgetOut(Schema):
    """A budget has either a user or a group."""

    user: Name | None = Field(validation_alias="budget.user")
    group: Name | None = Field(validation_alias="budget.group")
    monthly: float = Field(validation_alias="budget.monthly")
    warn_at: int = Field(
        validation_alias="budget.warn_at", description="The percentage of `monthly` at which it warns."
    )
    spent: float = Field(description="What counts against it this month.")
    state: Literal["ok", "warning", "stopped"]


class RequestOut(Schema):
    id: int
    model: str
    started_at: datetime
    finished_at: datetime | None
    approvals: int = Field(description="The number of hosted calls that the request let the provider run.")
    left_out: int = Field(description="The number of turns that were left out to fit the model's context.")
    shortened: int = Field(description="The number of texts that were shortened to fit it.")
    error: TextOrNull
    usage: ChargeOut | None = Field(validation_alias="charge")


class SentRequestOut(RequestOut):
    url: str
    headers: dict[str, str]
    body: dict[str, Any]
    curl: str


class TimedStepOut(Schema):
    kind: str
    subject: str = Field(description="The model, server or call that the step is about.")
    outcome: str
    failed: bool
    started_at: datetime
    finished_at: datetime | None = Field(description="It is null while the step lasts.")
    seconds: Seconds


class TimelineOut(Schema):
    steps: list[TimedStepOut]
    total: TotalsOut
    requests: list[RequestOut]


def _rows(name: str, totals: dict[Any, Totals]) -> list[dict[str, Any]]:
    return [{name: key, **vars(row)} for key, row in totals.items() if row.requests]


@router.get("usage", response=UsageOut, summary="Read tokens and spend")
def index(request: ApiRequest, month: str = "", user: str = "") -> Any:
    """Each figure in a total sums what is known, and is null if nothing is. `without_cost` and `without_tokens` count
    the requests that are missing from them.
    """
    found = report(request.auth, Month.parse(month), tidy(user, "A name", 150))
    return Extended(
        found,
        month=str(found.month),
        currency=settings.CURRENCY,
        days=_rows("day", found.days),
        users=_rows("user", found.people),
        groups=_rows("group", found.groups),
        models=_rows("model", found.models),
    )


@router.get("usage/export", summary="Export one table of usage as CSV")
def export(
    request: ApiRequest, by: usage_export.Grouping = "day", month: str = "", user: str = ""
) -> StreamingHttpResponse:
    """`by` chooses one of the tables of `GET usage`."""
    person = tidy(user, "A name", 150)
    return usage_export.download(report(request.auth, Month.parse(month), person), by, person)


@router.get("budgets", response=Page[BudgetOut], summary="List your budgets")
def budgets(request: ApiRequest, window: Query[Window]) -> Any:
    return page(standings(Budget.objects.visible_to(request.auth), Month.current()), window)


@router.get(
    "conversations/{uuid:pk}/usage", response=ConversationUsageOut, summary="Read a conversation's tokens and spend"
)
def of_conversation(request: ApiRequest, pk: UUID) -> Any:
    conversation = own(request, pk)
    charges = Charge.objects.filter(exchange__turn__conversation=conversation)
    by_turn = totals_by(charges, F("exchange__turn"))
    turn_ids = conversation.turns.order_by("created_at").values_list("pk", flat=True)
    return {"total": total(charges), "turns": [{"id": each, **vars(by_turn.get(each, Totals()))} for each in turn_ids]}


@router.get("turns/{uuid:pk}/timeline", response=TimelineOut, summary="Read where a turn's time went")
def of_turn(request: ApiRequest, pk: UUID) -> Any:
    found = timeline(own_turn(request, pk))
    steps = [Extended(step, seconds=found.length_of(step)) for step in found.steps]
    return {"steps": steps, "total": found.totals, "requests": found.exchanges}


@router.get("requests/{int:pk}", response=SentRequestOut, summary="Read a request as it was sent to the provider")
def sent(request: ApiRequest, pk: int) -> Any:
    """In `body` and `curl`, each approval is turned into a refusal, so that sending a copy runs no tool."""
    exchange = get_object_or_404(Exchange.objects.visible_to(request.auth), pk=pk)
    found = SentRequest(exchange)
    return Extended(exchange, headers=dict(exchange.headers), body=found.body, curl=found.curl)
