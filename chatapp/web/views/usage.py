from uuid import UUID

from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe

from chatapp.chats.models import Turn
from chatapp.chats.traces import usage_export
from chatapp.chats.traces.models import Exchange
from chatapp.chats.traces.requests import SentRequest
from chatapp.chats.traces.timeline import timeline
from chatapp.chats.traces.usage_report import report
from chatapp.lib.text import tidy
from chatapp.usage.months import Month
from chatapp.web.presenters import charts
from chatapp.web.requests import Request

LONGEST_NAME = 150


@require_safe
def index(request: Request) -> HttpResponse:
    month, person = _filters(request)
    found = report(request.user, month, person)
    context = {"report": found, "person": person, "is_past": month < Month.current()}
    return render(request, "usage/index.html", context | charts.of_report(found, request.GET.get("by", "")))


@require_safe
def export(request: Request) -> StreamingHttpResponse:
    month, person = _filters(request)
    return usage_export.download(report(request.user, month, person), request.GET.get("by", "day"), person)


def _filters(request: Request) -> tuple[Month, str]:
    return Month.parse(request.GET.get("month", "")), tidy(request.GET.get("user", ""), _("A name"), LONGEST_NAME)


@require_safe
def turn(request: Request, pk: UUID) -> HttpResponse:
    found = timeline(get_object_or_404(Turn.objects.visible_to(request.user), pk=pk))
    context = {"timeline": found, "bars": charts.of_timeline(found), "is_refresh": "refresh" in request.GET}
    return render(request, "usage/turn.html", context)


@require_safe
def sent(request: Request, pk: int) -> HttpResponse:
    exchange = get_object_or_404(Exchange.objects.visible_to(request.user), pk=pk)
    return render(request, "usage/request.html", {"exchange": exchange, "sent": SentRequest(exchange)})
