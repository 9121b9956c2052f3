import logging
import sys

from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.utils.translation import gettext as _

from chatapp.lib import disk

log = logging.getLogger("chatapp.web")


def show(request: HttpRequest, status: int, title: str, message: str, *, way_back: bool = True) -> HttpResponse:
    """A page, a toast or JSON, whichever the caller can use. It needs no database."""
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": message}, status=status)
    template = "parts/toast.html" if "HX-Request" in request.headers else "error.html"
    context = {"title": title, "message": message, "way_back": way_back}
    return HttpResponse(render_to_string(template, context), status=status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if disk.is_full(exception):  # Django takes a session that it could not save for a deleted one
        return disk_full(request)
    if isinstance(exception, DisallowedHost):
        return _wrong_address(request)
    return show(request, 400, _("Sayso cannot use this request"), _("The request is too large or malformed."))


def _wrong_address(request: HttpRequest) -> HttpResponse:
    host = request.headers.get("Host", "")[:100]
    log.warning("Refused a request for the host %r. If people use that address, set SAYSO_URL to it.", host)
    message = _("Use the address that your admin gave you. If you run Sayso, set SAYSO_URL to this one and restart it.")
    return show(request, 400, _("Sayso does not answer at this address"), message, way_back=False)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return show(request, 403, _("Not for your account"), _("Only an admin can do this."))


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    return show(
        request, 403, _("This page is out of date"), _("Your sign-in has changed. Reload the page and try again.")
    )


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return show(request, 404, _("Nothing here"), _("This does not exist, was deleted, or belongs to someone else."))


def disk_full(request: HttpRequest) -> HttpResponse:
    message = _(
        "Sayso’s disk is full, so this was not saved. Tell whoever runs Sayso, and try again when there is room."
    )
    return show(request, 507, _("No room to save this"), message)


def server_error(request: HttpRequest) -> HttpResponse:
    if disk.is_full(sys.exception()):
        return disk_full(request)
    return show(request, 500, _("Something went wrong"), _("Sayso ran into a fault, which is in its log. Try again."))
