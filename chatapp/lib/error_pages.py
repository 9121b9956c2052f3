"""Answers that need neither a database nor a view, so that the server can give them before a request is whole."""

import re

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext as _


def show(request: HttpRequest, status: int, title: str, message: str, *, way_back: bool = True) -> HttpResponse:
    """A page, a toast or JSON, whichever the caller can use. It needs no database."""
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": message}, status=status)
    template = "parts/toast.html" if "HX-Request" in request.headers else "error.html"
    context = {"title": title, "message": message, "way_back": way_back, "form_page": form_page_of(request)}
    return HttpResponse(render_to_string(template, context), status=status)


def form_page_of(request: HttpRequest) -> str:
    """The path of the page from which this form was sent, or "". It can lead only to one of our own pages."""
    if request.method != "POST":
        return ""
    path = re.sub(r"\Ahttps?://[^/]*", "", request.headers.get("Referer", ""))
    if path.startswith("/") and url_has_allowed_host_and_scheme(path, None):
        return path
    return ""


def too_large(request: HttpRequest, largest: int) -> HttpResponse:
    message = _("The request is larger than %(largest)s MB.") % {"largest": f"{largest // 500_000 / 2:g}"}
    return show(request, 413, _("This is too large"), message)


def too_many_uploads(request: HttpRequest) -> HttpResponse:
    message = _("Sayso is receiving too many large requests at once. Try again in a moment.")
    return for_now(show(request, 503, _("Sayso is busy"), message))


def for_now(response: HttpResponse) -> HttpResponse:
    response["Retry-After"] = 5
    return response
