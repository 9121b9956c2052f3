from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_GET, require_POST
from django_htmx.http import HttpResponseClientRedirect

from chatapp.accounts import two_factor
from chatapp.web import oidc, sessions
from chatapp.web.forms.accounts import check_password
from chatapp.web.requests import Request


@login_not_required
@require_GET
def begin(request: HttpRequest) -> HttpResponse:
    """Reached by a link, since the content security policy lets no form lead to another site."""
    return oidc.leave(request, "login", next_url=sessions.own_page(request.GET.get("next", "")[:2000]))


@require_POST
def connect(request: Request) -> HttpResponse:
    oidc.configured()
    two_factor.check_proven(request.user)
    check_password(request, request.POST.get("password", ""))
    return HttpResponseClientRedirect(oidc.leave(request, "connect", data=request.user.pk)["Location"])


@login_not_required
@require_GET
def callback(request: HttpRequest) -> HttpResponse:
    return oidc.come_back(request)
