"""Alike calls as a table, and deciding those that are ticked."""

from uuid import UUID

from django import forms
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from chatapp.calls.review import bulk
from chatapp.lib.errors import Refused
from chatapp.lib.prepared import remembering
from chatapp.web.presenters import alike
from chatapp.web.requests import Request, cleaned


class DecisionsForm(forms.Form):
    decision = forms.ChoiceField(choices=[("approve", "Approve"), ("deny", "Deny")])
    reason = forms.CharField(required=False)


@require_safe
def show(request: Request, pk: int) -> HttpResponse:
    """`pk` is a server's. The page tells nothing of it but the calls that wait for this person."""
    with remembering():
        return render(request, "queue/alike.html", alike.table(request.user, pk, request.GET))


@require_POST
def decide(request: Request) -> HttpResponse:
    data = cleaned(DecisionsForm(request.POST))
    approve = data["decision"] == "approve"
    ticked = [_read_tick(value) for value in request.POST.getlist("call")]
    decided = bulk.decide_each(request.user, ticked, approve=approve, reason=data["reason"])
    return render(request, "queue/alike_results.html", alike.results(request.user, decided, approve=approve))


def _read_tick(value: str) -> tuple[UUID, int]:
    pk, _colon, revision = value.partition(":")
    try:
        return UUID(pk), int(revision)
    except ValueError:
        raise Refused(_("Nothing was decided. Reload the page, and tick the calls again.")) from None
