from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_POST

from chatapp.approvals import actions
from chatapp.conversations.models import Call
from chatapp.web.forms.calls import DecisionForm, SettlementForm
from chatapp.web.forms.reading import cleaned
from chatapp.web.requests import Request, done


def _visible(request: Request, pk: UUID) -> Call:
    return get_object_or_404(Call.objects.visible_to(request.user), pk=pk)


@require_POST
def decide(request: Request, pk: UUID) -> HttpResponse:
    call = _visible(request, pk)
    data = cleaned(DecisionForm(request.POST))
    approve = data["decision"] == "approve"
    actions.decide(call, request.user, approve=approve, reason=data["reason"], revision=data["revision"])
    return done()


@require_POST
def settle(request: Request, pk: UUID) -> HttpResponse:
    call = _visible(request, pk)
    data = cleaned(SettlementForm(request.POST))
    actions.settle(call, request.user, ran=data["ran"] == "yes", reason=data["reason"])
    return done()


@require_POST
def withdraw(request: Request, pk: UUID) -> HttpResponse:
    actions.withdraw(_visible(request, pk), request.user)
    return done()
