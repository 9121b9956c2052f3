from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from chatapp.calls.models import Call
from chatapp.hold import actions
from chatapp.hold.models import Hold
from chatapp.lib.errors import Conflict
from chatapp.web.requests import Request, require_admin

MOST_LISTED = 50


def show(request: Request) -> HttpResponse:
    require_admin(request)
    waiting = Call.objects.to_check()
    context = {"hold": Hold.current(), "calls": waiting[:MOST_LISTED], "unlisted": waiting[MOST_LISTED:].count()}
    return render(request, "hold/show.html", context)


@require_POST
def end(request: Request, pk: UUID) -> HttpResponse:
    require_admin(request)
    try:
        actions.end(pk, request.user)
    except Conflict as conflict:
        messages.error(request, str(conflict))
    else:
        messages.success(request, _("The hold has ended."))
    return redirect("hold")
