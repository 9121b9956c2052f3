from uuid import UUID, uuid4

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.template.response import TemplateResponse
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from chatapp.calls.models import Call
from chatapp.chats import actions
from chatapp.chats.models import Conversation, Turn
from chatapp.lib import locks
from chatapp.web.forms.chats import attachment_ids
from chatapp.web.presenters import screens
from chatapp.web.requests import Request, done


def _own(request: Request, pk: UUID) -> Turn:
    return get_object_or_404(Turn.objects.visible_to(request.user), pk=pk)


def ask_before_withdrawing(request: Request, conversation: Conversation, *, leaves: bool) -> HttpResponse | None:
    """`leaves` is for a request that goes to another branch. Otherwise it is a new message, from the composer."""
    head = conversation.head
    if not head or head.state in (Turn.State.RUNNING, Turn.State.DONE) or "withdraw" in request.POST:
        return None
    given, states = request.POST, [*Call.UNSENT, Call.State.NEEDS_INPUT]
    waiting = head.calls.filter(state__in=states).prefetch_related("decisions")
    if not waiting or actions.already_sent(conversation.turns.all(), given.get("key", ""), given.get("text", "")):
        return None
    sent = [call for call in waiting if call.state == Call.State.NEEDS_INPUT]
    context = {"calls": waiting, "sent": sent, "leaves": leaves, "fields": list(given.lists())}
    return TemplateResponse(request, "chats/withdraw_dialog.html", context, status=202)  # It is drawn after the lock.


@require_safe
def earlier(request: Request, pk: UUID) -> HttpResponse:
    count = screens.MANY_TURNS if "many" in request.GET else screens.TURNS_AT_ONCE
    return render(request, "chats/turns.html", screens.turns_up_to(request.user, _own(request, pk), count))


@require_http_methods(["GET", "HEAD", "POST"])
def edit(request: Request, pk: UUID) -> HttpResponse:
    if request.method != "POST":
        return render(request, "chats/editor.html", {"turn": _own(request, pk), "key": uuid4()})
    with locks.transaction():
        locks.requester(request.user.pk)
        turn, given = _own(request, pk), request.POST
        if question := ask_before_withdrawing(request, turn.conversation, leaves=True):
            return question
        actions.edit_message(turn, given.get("text", ""), attachment_ids(given), given.get("key", ""))
    return done()


@require_POST
@locks.transaction()
def regenerate(request: Request, pk: UUID) -> HttpResponse:
    locks.requester(request.user.pk)
    turn = _own(request, pk)
    if question := ask_before_withdrawing(request, turn.conversation, leaves=True):
        return question
    actions.edit_message(turn, turn.text, key=request.POST.get("key", ""))
    return done()


@require_POST
@locks.transaction()
def view(request: Request, pk: UUID) -> HttpResponse:
    locks.requester(request.user.pk)
    turn = _own(request, pk)
    if turn.hidden_at and (question := ask_before_withdrawing(request, turn.conversation, leaves=True)):
        return question
    actions.view_turn(turn)
    return done()
