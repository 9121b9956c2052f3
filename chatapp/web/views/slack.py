"""Linking a Slack account, on the page of notices."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import HttpResponseClientRefresh

from chatapp.slack import linking
from chatapp.web.requests import Request, done, flashing_refusals


@require_POST
def start(request: Request) -> HttpResponse:
    with flashing_refusals(request):
        linking.start(request.user)
    return redirect("notices")


@require_safe
def watch(request: Request) -> HttpResponse:
    """The page that shows a code asks this, until the code is given in Slack or expires."""
    asked = linking.open_code(request.user)
    return done() if asked and not asked.member_id else HttpResponseClientRefresh()


@require_POST
def confirm(request: Request) -> HttpResponse:
    with flashing_refusals(request):
        linking.confirm(request.user, request.POST.get("member", ""))
        messages.success(request, _("Your Slack account is linked."))
    return redirect("notices")


@require_POST
def cancel(request: Request) -> HttpResponse:
    linking.cancel(request.user)
    return redirect("notices")


@require_POST
def unlink(request: Request) -> HttpResponse:
    linking.unlink(request.user, request.user)
    messages.success(request, _("No Slack account is linked now."))
    return redirect("notices")
