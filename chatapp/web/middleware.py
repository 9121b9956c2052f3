import time
import zoneinfo
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any
from urllib.parse import urlencode

from django.contrib.auth import middleware as auth
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils import timezone
from django.utils.cache import add_never_cache_headers
from django.utils.deprecation import MiddlewareMixin
from django.utils.translation import gettext as _
from django_htmx.http import HttpResponseClientRedirect

from chatapp.accounts import auditors
from chatapp.accounts.models import User
from chatapp.lib import error_pages, internals, logs
from chatapp.lib.errors import Forbidden, Refused
from chatapp.web import sessions

ZONE_COOKIE = "sayso_zone"  # static/js/zone.js puts the browser's time zone in it

_known_zones = cache(zoneinfo.available_timezones)


class AccessLogMiddleware(MiddlewareMixin):
    def process_request(self, request: HttpRequest) -> None:
        request.META["sayso.arrived"] = time.monotonic()

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        # Only a user who is already loaded: the database may be what failed.
        user = getattr(request, "auth", None) or internals.loaded_user(request)
        route = f"/{request.resolver_match.route}" if request.resolver_match else "-"
        arrived = request.META["sayso.arrived"]
        logs.note_request(request.method, route, response.status_code, arrived, getattr(user, "pk", None))
        return response


def zone_in(cookies: Mapping[str, str]) -> str:
    """Without a zone that we know, times are in UTC."""
    name = cookies.get(ZONE_COOKIE)
    return name if name and name in _known_zones() else "UTC"


class PageMiddleware(MiddlewareMixin):
    def process_request(self, request: HttpRequest) -> None:
        timezone.activate(zone_in(request.COOKIES))

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, Refused):
            return error_pages.show(request, error.status, _("That did not work"), str(error))
        if isinstance(error, ValidationError):  # an action's own check, where no form made it first
            return error_pages.show(request, Refused.status, _("That did not work"), " ".join(error.messages))
        return None

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        # A script that followed the redirect would use up the message that the next page should show.
        if "X-In-Place" in request.headers and response.status_code == 302:
            response.status_code, response["HX-Redirect"] = 200, response["Location"]
        # The Back button must not bring up a private page after sign-out, nor a card that was decided since.
        add_never_cache_headers(response)
        timezone.deactivate()
        return response


class AuditorMiddleware(MiddlewareMixin):
    """Keeps an auditor to the routes of `accounts.auditors`. In the API, `TokenAuth` does."""

    # Pages for acting, and the page on which an auditor reads the same thing.
    INSTEAD = {"new_chat": "activity", "call": "call_activity", "edit_rule": "read_rule"}

    def process_view(self, request: HttpRequest, *view: Any) -> HttpResponse | None:
        match = request.resolver_match
        assert match and request.method
        if match.namespace == "api" or not isinstance(request.user, User) or not request.user.is_auditor:
            return None
        if request.method in ("GET", "HEAD") and match.view_name in self.INSTEAD:
            return redirect(reverse(self.INSTEAD[match.view_name], kwargs=match.kwargs))
        try:
            auditors.check_route(request.user, request.method, match.route)
        except Forbidden as refusal:
            return error_pages.show(request, refusal.status, _("Not for your account"), str(refusal))
        return None


class SignInMiddleware(auth.LoginRequiredMiddleware):
    def process_view(self, request: HttpRequest, view: Callable[..., Any], *args: Any) -> Any:
        if request.resolver_match and request.resolver_match.namespace == "api":
            return None  # it takes tokens instead
        if isinstance(request.user, User):
            request.user.proven_factor_id = request.session.get(sessions.PROVEN)
        return super().process_view(request, view, *args)

    def handle_no_permission(self, request: Any, view: Callable[..., Any]) -> Any:
        if request.htmx:
            back = urlencode({"next": request.htmx.current_url_abs_path or "/"})
            return HttpResponseClientRedirect(f"{reverse('login')}?{back}", status=401)
        if page := error_pages.form_page_of(request):  # the form's own address may take nothing but a POST
            return redirect_to_login(page)
        return super().handle_no_permission(request, view)
