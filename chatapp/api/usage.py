from dataclasses import asdict
from datetime import timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db.models import F
from django.shortcuts import get_object_or_404
from ninja import Query, Router

from chatapp.api.auth import ApiRequest
from chatapp.api.paging import Page, Window
from chatapp.conversations.models import Conversation, Turn
from chatapp.lib.text import tidy
from chatapp.traces.models import Exchange
from chatapp.traces.report import report
from chatapp.traces.requests import SentRequest
from chatapp.traces.timeline import timeline
from chatapp.usage.budgets import Standing, standings
from chatapp.usage.models import Budget, Charge
from chatapp.usage.months import Month
from chatapp.usage.totals import Totals, total, totals_by

Data = dict[str, Any]
router = Router()


def _plain(fields: Data) -> Data:
    """Money as a number, and a length of time in seconds."""

    def plain(value: Any) -> Any:
        if isinstance(value, timedelta):
            return value.total_seconds()
        return float(value) if isinstance(value, Decimal) else value

    return {name: plain(value) for name, value in fields.items()}


def _rows(name: str, totals: dict[Any, Totals]) -> list[Data]:
    return [{name: key, **_plain(asdict(row))} for key, row in totals.items() if row.requests]


def _budget(standing: Standing) -> Data:
    budget = standing.budget
    whose = {"user": budget.user and budget.user.username, "group": budget.group and budget.group.name}
    terms = {"monthly": budget.monthly, "warn_at": budget.warn_at}
    return _plain({**whose, **terms, "spent": standing.spent, "state": standing.state})


def _request(exchange: Exchange) -> Data:
    charged = ("input_tokens", "cached_tokens", "output_tokens", "reasoning_tokens", "cost", "estimate")
    own = ("id", "model", "started_at", "finished_at", "approvals", "left_out", "shortened")
    return {
        **{name: getattr(exchange, name) for name in own},
        "error": exchange.error or None,
        "usage": exchange.charge and _plain({name: getattr(exchange.charge, name) for name in charged}),
    }


@router.get("usage")
def index(request: ApiRequest, month: str = "", user: str = "") -> Data:
    found = report(request.auth, Month.parse(month), tidy(user, "A name", 150))
    return {
        "month": str(found.month),
        "currency": settings.CURRENCY,
        "total": _plain(asdict(found.total)),
        "days": _rows("day", found.days),
        "users": _rows("user", found.people),
        "models": _rows("model", found.models),
        "servers": [_plain(asdict(row)) for row in found.servers],
    }


@router.get("budgets", response=Page[Data])
def budgets(request: ApiRequest, window: Query[Window]) -> Any:
    found = standings(Budget.objects.visible_to(request.auth), Month.current())
    return {"items": [_budget(standing) for standing in found[window.offset :][: window.limit]], "count": len(found)}


@router.get("conversations/{uuid:pk}/usage")
def of_conversation(request: ApiRequest, pk: UUID) -> Data:
    conversation = get_object_or_404(Conversation.objects.visible_to(request.auth), pk=pk)
    charges = Charge.objects.filter(exchange__turn__conversation=conversation)
    by_turn = totals_by(charges, F("exchange__turn"))
    turn_ids = conversation.turns.order_by("created_at").values_list("pk", flat=True)
    turns = [{"id": turn_id, **_plain(asdict(by_turn.get(turn_id, Totals())))} for turn_id in turn_ids]
    return {"total": _plain(asdict(total(charges))), "turns": turns}


@router.get("turns/{uuid:pk}/timeline")
def of_turn(request: ApiRequest, pk: UUID) -> Data:
    found = timeline(get_object_or_404(Turn, pk=pk, conversation__owner=request.auth))
    return {
        "steps": [_plain({**asdict(step), "seconds": found.length_of(step)}) for step in found.steps],
        "total": _plain(asdict(found.totals)),
        "requests": [_request(exchange) for exchange in found.exchanges],
    }


@router.get("requests/{int:pk}")
def sent(request: ApiRequest, pk: int) -> Data:
    exchange = get_object_or_404(Exchange.objects.visible_to(request.auth), pk=pk)
    found = SentRequest(exchange)
    wire = {"url": exchange.url, "headers": dict(exchange.headers), "body": found.body, "curl": found.curl}
    return _request(exchange) | wire
