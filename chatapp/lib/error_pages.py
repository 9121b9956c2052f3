"""Answers that need neither a database nor a view, so that the server can give them before a request is whole."""

import re

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.utils.http import url_has_allowed_host_and_scheme

GATEWAY_PATH = re.compile(r"/mcp(?:/(?P<label>[^/]+))?/?")


def show(request: HttpRequest, status: int, title: str, message: str, *, way_back: bool = True) -> HttpResponse:
    """A page, a toast or JSON, whichever the caller can use. It needs no database."""
    headers: dict[str, str] = {}
    if status == 503:
        headers["Retry-After"] = "5"
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": message}, status=status, headers=headers)
    if GATEWAY_PATH.fullmatch(request.path):
        error = {"code": -32603 if status >= 500 else -32600, "message": message}
        return JsonResponse({"jsonrpc": "2.0", "id": None, "error": error}, status=status, headers=headers)
    template = "parts/toast.html" if "HX-Request" in request.headers else "error.html"
    context = {"title": title, "message": message, "way_back": way_back, "form_page": form_page_of(request)}
    return HttpResponse(render_to_string(template, context), status=status, headers=headers)


def form_page_of(request: HttpRequest) -> str:
    """The path of the page from which this form was sent, or "". It can lead only to one of our own pages."""
    if request.method != "POST":
        return ""
    path = re.sub(r"\Ahttps?://[^/]*", "", request.headers.get("Referer", ""))
    if path.startswith("/") and url_has_allowed_host_and_scheme(path, None):
        return path
    return ""
