"""What views share: the request, its forms, and the rows that it may reach."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied, ValidationError
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django_htmx.middleware import HtmxDetails

from chatapp.accounts.models import User
from chatapp.chats.models import Conversation
from chatapp.chats.models.chats import own_chat
from chatapp.lib.errors import Refused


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


def require_overseer(request: Request) -> None:
    if not request.user.oversees:
        raise PermissionDenied


def done() -> HttpResponse:
    """The socket shows the change. HTML sent back here could arrive after, and overwrite, something newer."""
    return HttpResponse(status=204)


def own_chat_or_404(request: Request, pk: UUID) -> Conversation:
    if conversation := own_chat.first(request.user.pk, pk):
        return conversation
    raise Http404


def cleaned(form: forms.BaseForm) -> dict[str, Any]:
    """For forms that htmx posts, where the page stays as it is and a toast names the problem."""
    if not form.is_valid():
        raise Refused(" ".join(f"{form[name].label}: {errors[0]}" for name, errors in form.errors.items()))
    return form.cleaned_data


@contextmanager
def showing_refusals(form: forms.BaseForm) -> Iterator[None]:
    """What an action refuses in this block goes back on the form, and the view goes on after the block."""
    try:
        yield
    except ValidationError as error:
        form.add_error(None, error.messages)
    except Refused as error:
        form.add_error(None, str(error))


@contextmanager
def flashing_refusals(request: HttpRequest) -> Iterator[None]:
    """The same for a button without a form. The refusal is shown on the next page."""
    try:
        yield
    except Refused as refusal:
        messages.error(request, str(refusal))


def saved(form: forms.BaseForm, action: Callable[[], object]) -> bool:
    """Run the action if the form is valid. What the action refuses goes back on the form."""
    if not form.is_valid():
        return False
    with showing_refusals(form):
        action()
    return not form.errors
