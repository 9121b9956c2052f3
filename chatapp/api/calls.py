from typing import Any
from uuid import UUID

from django.shortcuts import get_object_or_404
from ninja import Query, Router

from chatapp.api.auth import ApiRequest
from chatapp.api.paging import Page, Window, page
from chatapp.api.schemas import CallOut, NewDecision, Settlement, call_out
from chatapp.calls.models import Call
from chatapp.calls.review import actions, queue

router = Router()


def visible_call(request: ApiRequest, pk: UUID) -> Call:
    return get_object_or_404(Call.objects.visible_to(request.auth), pk=pk)


@router.get("approvals", response=Page[CallOut], summary="List the calls that you can decide or settle now")
def approvals(request: ApiRequest, window: Query[Window]) -> Any:
    return page(queue.waiting_for(request.auth), window, call_out)


@router.get("calls/{uuid:pk}", response=CallOut, summary="Read a call")
def show(request: ApiRequest, pk: UUID) -> Any:
    return call_out(visible_call(request, pk))


@router.post("calls/{uuid:pk}/decision", response=CallOut, summary="Approve, edit or deny a call")
def decide(request: ApiRequest, pk: UUID, body: NewDecision) -> Any:
    call = visible_call(request, pk)
    actions.decide(
        call,
        request.auth,
        approve=body.decision == "approve",
        reason=body.reason or "",
        revision=body.revision,
        arguments=body.arguments,
        grant=body.grant or "",
    )
    return call_out(call)


@router.post("calls/{uuid:pk}/settle", response=CallOut, summary="Say whether a call with an unknown outcome ran")
def settle(request: ApiRequest, pk: UUID, body: Settlement) -> Any:
    call = visible_call(request, pk)
    actions.settle(call, request.auth, ran=body.ran, reason=body.reason or "")
    return call_out(call)


@router.post("calls/{uuid:pk}/withdraw", response=CallOut, summary="Withdraw your waiting call")
def withdraw(request: ApiRequest, pk: UUID) -> Any:
    call = visible_call(request, pk)
    actions.withdraw(call, request.auth)
    return call_out(call)
