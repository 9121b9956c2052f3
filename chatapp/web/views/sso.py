from allauth.socialaccount.providers.oauth2.views import OAuth2CallbackView
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_GET, require_POST
from django_htmx.http import HttpResponseClientRedirect
from requests import RequestException

from chatapp.accounts import two_factor
from chatapp.web import oidc, sessions
from chatapp.web.forms.accounts import check_password
from chatapp.web.requests import Request

# allauth passes these on when the provider is down, or its answers lack a part or are no JSON objects.
_FAULTS = (RequestException, KeyError, ValueError, TypeError, AttributeError)


@login_not_required
@require_GET
def begin(request: HttpRequest) -> HttpResponse:
    """Reached by a link, since the content security policy lets no form lead to another site."""
    return _leave(request, "login", next_url=sessions.own_page(request.GET.get("next", "")[:2000]))


@require_POST
def connect(request: Request) -> HttpResponse:
    oidc.configured()
    two_factor.check_proven(request.user)
    check_password(request, request.POST.get("password", ""))
    return HttpResponseClientRedirect(_leave(request, "connect", data=request.user.pk)["Location"])


def _leave(request: HttpRequest, process: str, **state: object) -> HttpResponse:
    try:
        response: HttpResponse = oidc.Provider(request).redirect(request, process, **state)
    except _FAULTS as error:
        return oidc.failed(request, error)
    return response


@login_not_required
@require_GET
def callback(request: HttpRequest) -> HttpResponse:
    view = OAuth2CallbackView.adapter_view(oidc.Provider(request).get_oauth2_adapter(request))
    try:
        response: HttpResponse = view(request)
    except _FAULTS as error:
        return oidc.failed(request, error)
    return response
