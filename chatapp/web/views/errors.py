from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.utils.translation import gettext as _


def show(request: HttpRequest, status: int, title: str, message: str) -> HttpResponse:
    """A page, a toast or JSON, whichever the caller can use. It needs no database."""
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": message}, status=status)
    template = "parts/toast.html" if "HX-Request" in request.headers else "error.html"
    return HttpResponse(render_to_string(template, {"title": title, "message": message}), status=status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    message = _("The request is too large or malformed, or came by an address that is not this server's SAYSO_URL.")
    return show(request, 400, _("Sayso cannot use this request"), message)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return show(request, 403, _("Not for your account"), _("Only an admin can do this."))


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    return show(
        request, 403, _("This page is out of date"), _("Your sign-in has changed. Reload the page and try again.")
    )


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return show(request, 404, _("Nothing here"), _("This does not exist, was deleted, or belongs to someone else."))


def server_error(request: HttpRequest) -> HttpResponse:
    return show(request, 500, _("Something went wrong"), _("Sayso ran into a fault, which is in its log. Try again."))
