from uuid import UUID

from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404
from django_htmx.middleware import HtmxDetails

from chatapp.accounts.models import User
from chatapp.chats.models import Conversation
from chatapp.chats.models.chats import own_chat
from chatapp.servers.models import Server


class Request(HttpRequest):
    """A request that got past the sign-in check, which every view has unless it opts out."""

    user: User
    htmx: HtmxDetails


def posted(request: HttpRequest) -> QueryDict | None:
    """What binds a form, also when the POST is empty."""
    return request.POST if request.method == "POST" else None


def require_admin(request: Request) -> None:
    if not request.user.is_admin:
        raise PermissionDenied


def done() -> HttpResponse:
    """The socket shows the change. HTML sent back here could arrive after, and overwrite, something newer."""
    return HttpResponse(status=204)


def own_chat_or_404(request: Request, pk: UUID) -> Conversation:
    if conversation := own_chat.first(request.user.pk, pk):
        return conversation
    raise Http404


def managed_server_or_404(request: Request, pk: int) -> Server:
    return get_object_or_404(Server.objects.managed_by(request.user), pk=pk)
