"""The consent page, and the addresses at which an agent's client finds, gets and gives up its secrets.

`consent` and `exchange` are imported where they are used, so that they cost no memory until a client comes.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from chatapp.accounts import tokens, two_factor
from chatapp.accounts.limits import TooOften
from chatapp.gateway.oauth import audience, clients, discovery
from chatapp.lib.data import Data
from chatapp.lib.errors import Refused
from chatapp.lib.origin import origin_of
from chatapp.web.forms.agents import ConsentForm
from chatapp.web.requests import Request, posted, showing_refusals
from chatapp.web.sessions import address_of


def _for_clients(view: Callable[..., tuple[int, Data]]) -> Callable[..., HttpResponse]:
    """A view that answers in JSON, and reads no cookie."""

    @wraps(view)
    def answer(request: HttpRequest, **parts: Any) -> HttpResponse:
        if not settings.AGENT_OAUTH:
            return JsonResponse(_error("not_found", "OAuth is turned off. Use a token."), status=404)
        try:
            status, body = view(request, **parts)
        except TooOften as refusal:
            headers = {"Retry-After": str(refusal.retry_after)}
            return JsonResponse(_error("temporarily_unavailable", refusal), status=refusal.status, headers=headers)
        return JsonResponse(body, status=status)

    return login_not_required(csrf_exempt(answer))


def _error(code: str, cause: object) -> Data:
    return {"error": code, "error_description": str(cause)}


@require_safe
@_for_clients
def protected_resource(request: HttpRequest, label: str = "") -> tuple[int, Data]:
    """It answers for any label, so that a visitor cannot learn which servers there are."""
    origin = origin_of(request)
    if not (address := audience.canonical(f"{origin}/mcp/{label}", origin)):
        raise Http404
    return 200, discovery.protected_resource(origin, address)


@require_safe
@_for_clients
def authorization_server(request: HttpRequest) -> tuple[int, Data]:
    return 200, discovery.authorization_server(origin_of(request))


@require_POST
@_for_clients
def register(request: HttpRequest) -> tuple[int, Data]:
    try:
        if request.content_type == "multipart/form-data":  # whose body has been read as a form by now
            return 400, _error("invalid_client_metadata", "Send the metadata as JSON.")
        return 201, clients.register(request.body, address_of(request))
    except TooOften:
        raise
    except clients.BadRedirect as refusal:
        return 400, _error("invalid_redirect_uri", refusal)
    except Refused as refusal:
        return 400, _error("invalid_client_metadata", refusal)


@require_POST
@_for_clients
def token(request: HttpRequest) -> tuple[int, Data]:
    from chatapp.gateway.oauth import exchange

    return exchange.issue(origin_of(request), request.POST, request.headers.get("Authorization", ""))


@require_POST
@_for_clients
def revoke(request: HttpRequest) -> tuple[int, Data]:
    from chatapp.gateway.oauth import exchange

    return exchange.revoke(origin_of(request), request.POST, request.headers.get("Authorization", ""))


@require_http_methods(["GET", "HEAD", "POST"])
def ask_consent(request: Request) -> HttpResponse:
    from chatapp.gateway.oauth import consent

    if not settings.AGENT_OAUTH:
        raise Http404
    try:
        asking = consent.read(request.GET, origin_of(request), request.user)
    except Refused as refusal:
        # Anyone can register an address, so a link to this page must not lead there without a click.
        return render(request, "agents/cannot_connect.html", {"refusal": refusal}, status=400)
    if "deny" in request.POST:
        return _send_back(request, asking.client.name, asking.refusal("access_denied"), is_allowed=False)
    agent = tokens.consent_of(request.user.pk, asking.client.client_id)
    form = ConsentForm(posted(request), initial={"name": (agent or asking.client).name})
    if form.is_valid():
        with showing_refusals(form):
            way_back = consent.allow(asking, request.user, form.cleaned_data["name"])
            return _send_back(request, asking.client.name, way_back, is_allowed=True)
    needs_code = two_factor.is_on(request.user) and not two_factor.is_proven(request.user)
    context = {"asking": asking, "form": form, "agent": agent, "needs_code": needs_code}
    return render(request, "agents/consent.html", context)


def _send_back(request: Request, name: str, way_back: str, *, is_allowed: bool) -> HttpResponse:
    """The content security policy lets no form redirect to another site. An app's scheme leaves this page open."""
    response = render(request, "agents/sent_back.html", {"name": name, "way_back": way_back, "is_allowed": is_allowed})
    response["Refresh"] = f"0; url={way_back}"
    return response
