from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from chatapp.lib import locks
from chatapp.lib.errors import Refused
from chatapp.notifications import actions
from chatapp.notifications.models import Notice, Preference
from chatapp.web.requests import Request, done


@require_safe
def show(request: Request) -> HttpResponse:
    last_mail = Notice.objects.filter(user=request.user, way=Notice.Way.EMAIL, attempts__gt=0).last()
    is_stuck = last_mail is not None and last_mail.state in (Notice.State.QUEUED, Notice.State.FAILED)
    return render(request, "notices/show.html", {"choice": Preference.of(request.user), "mail_is_stuck": is_stuck})


@require_POST
@locks.transaction()
def choose(request: Request) -> HttpResponse:
    """With `only`, the other switch stays as it is stored, whatever an old tab shows."""
    locks.requester(request.user.pk)
    stored = Preference.of(request.user)
    ways = {"browser": stored.browser, "email": stored.email}
    for way in ways:
        if request.POST.get("only", way) == way:
            ways[way] = way in request.POST
    actions.save_preference(request.user, **ways)
    return done()


@require_POST
def test_email(request: Request) -> HttpResponse:
    try:
        actions.test_email(request.user)
        messages.success(request, _("A test is on its way to %(email)s.") % {"email": request.user.email})
    except Refused as refusal:
        messages.error(request, str(refusal))
    return redirect("notices")
