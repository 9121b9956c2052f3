from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django_htmx.middleware import HtmxDetails

from chatapp.accounts.models import User


class Request(HttpRequest):
    """A request that got past the sign-in check, which every view has unless it opts out."""

    user: User
    htmx: HtmxDetails


def require_admin(request: Request) -> None:
    if not request.user.is_admin:
        raise PermissionDenied


def done() -> HttpResponse:
    """The socket shows the change. HTML sent back here could arrive after, and overwrite, something newer."""
    return HttpResponse(status=204)
