import logging
import sys

from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _

from chatapp.lib import disk, outages
from chatapp.lib.error_pages import show

log = logging.getLogger("chatapp.web")


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if disk.is_full(exception):  # Django takes a session that it could not save for a deleted one
        return disk_full(request)
    if outages.is_outage(exception):
        return database_away(request)
    if not isinstance(exception, DisallowedHost):
        return show(request, 400, _("Sayso cannot use this request"), _("The request is too large or malformed."))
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


def database_away(request: HttpRequest) -> HttpResponse:
    message = _("Sayso cannot use its database just now. Try again in a moment, or tell whoever runs Sayso.")
    return show(request, 503, _("The database is away"), message)


def server_error(request: HttpRequest) -> HttpResponse:
    if disk.is_full(sys.exception()):
        return disk_full(request)
    if outages.is_outage(sys.exception()):
        return database_away(request)
    return show(request, 500, _("Something went wrong"), _("Sayso ran into a fault, which is in its log. Try again."))
