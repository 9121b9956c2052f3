"""A chat's page, and what its owner does there to the chat and its turns."""

from uuid import UUID, uuid4

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST, require_safe
from django_htmx.http import HttpResponseClientRedirect

from chatapp.calls.models import Call
from chatapp.chats import actions, branches, kept_calls
from chatapp.chats.history import titles
from chatapp.chats.history.search import find_match
from chatapp.chats.models import Conversation, Turn
from chatapp.chats.options import Options
from chatapp.lib import locks
from chatapp.lib.prepared import remembering
from chatapp.web.forms.chats import Settings, attachment_ids, read_change, read_settings
from chatapp.web.presenters import screens
from chatapp.web.requests import Request, done, own_chat_or_404


@require_safe
def new(request: Request) -> HttpResponse:
    return render(request, "chats/new.html", screens.chat_settings(request.user, None))


@require_safe
@remembering()
def show(request: Request, pk: UUID) -> HttpResponse:
    try:
        conversation = own_chat_or_404(request, pk)
    except Http404:
        # Owners pass on the address that their own browser shows.
        get_object_or_404(Conversation.objects.shared_with(request.user), pk=pk)
        return redirect(reverse("shared_chat", args=[pk], query=request.GET))
    context = {**screens.chat_settings(request.user, conversation), **screens.thread(request.user, conversation)}
    context["match"] = find_match(conversation, request.GET.get("q", ""))
    return render(request, "chats/show.html", context)


@require_POST
@locks.transaction()
def start(request: Request) -> HttpResponse:
    locks.requester(request.user.pk)
    text, key = request.POST.get("text", ""), request.POST.get("key", "")
    turn = actions.already_sent(Turn.objects.visible_to(request.user), key, text)
    if not turn:
        chosen = read_settings(request.user, request.POST)
        conversation = actions.create_conversation(request.user, *chosen)
        titles.want(conversation)
        turn = actions.send_message(conversation, text, attachment_ids(request.POST), key)
        if len(chosen.servers) < len(set(request.POST.getlist("servers"))):
            messages.info(request, _("A server that you chose is no longer available, and was left out."))
    return HttpResponseClientRedirect(turn.conversation.get_absolute_url())


@require_POST
@locks.transaction()
def send(request: Request, pk: UUID) -> HttpResponse:
    locks.requester(request.user.pk)
    conversation, given = own_chat_or_404(request, pk), request.POST
    keep_waiting = "keep_waiting" in given
    if not keep_waiting and (question := _ask_before_withdrawing(request, conversation)):
        return question
    is_first = not conversation.head_id
    text, key = given.get("text", ""), given.get("key", "")
    actions.send_message(conversation, text, attachment_ids(given), key, keep_waiting=keep_waiting)
    if is_first:
        titles.want(conversation)
    return done()


@require_POST
def stop(request: Request, pk: UUID) -> HttpResponse:
    actions.stop(own_chat_or_404(request, pk))
    return done()


@require_POST
def retry(request: Request, pk: UUID) -> HttpResponse:
    actions.retry(own_chat_or_404(request, pk))
    return done()


@require_POST
@locks.transaction()
def configure(request: Request, pk: UUID) -> HttpResponse:
    locks.requester(request.user.pk)
    chat = own_chat_or_404(request, pk)
    if "only" in request.POST:
        stored = Settings(chat.model, list(chat.servers.all()), chat.instructions, chat.options)
        actions.configure(chat, *read_change(request.user, stored, request.POST))
    else:
        actions.configure(chat, *read_settings(request.user, request.POST))
    return done()


@require_POST
def check_settings(request: Request) -> HttpResponse:
    """For a new chat, whose settings are stored only with its first message."""
    read_change(request.user, Settings(None, [], "", Options()), request.POST)
    return done()


@require_POST
def rename(request: Request, pk: UUID) -> HttpResponse:
    actions.rename(own_chat_or_404(request, pk), request.POST.get("title", ""))
    return done()


@require_POST
def delete(request: Request, pk: UUID) -> HttpResponse:
    actions.delete_conversation(own_chat_or_404(request, pk))
    return redirect("new_chat")


def _own_turn(request: Request, pk: UUID) -> Turn:
    return get_object_or_404(Turn.objects.visible_to(request.user), pk=pk)


def _ask_before_withdrawing(
    request: Request, conversation: Conversation, to: Turn | None = None
) -> HttpResponse | None:
    """A request that goes `to` a turn, or to a new version of it, leaves the branch. Any other is a new message."""
    head = conversation.head
    if not head or head.state == Turn.State.RUNNING or "withdraw" in request.POST:
        return None
    ending = [] if head.state == Turn.State.DONE else [head]
    if to and conversation.has_kept_calls:
        ending += kept_calls.open_turns(conversation, branches.fork_depth(to))
    if not ending:
        return None
    given, states = request.POST, [*Call.UNSENT, Call.State.NEEDS_INPUT]
    waiting = Call.objects.filter(run__in=[turn.run_id for turn in ending], state__in=states)
    waiting = waiting.prefetch_related("decisions")
    if not waiting or actions.already_sent(conversation.turns.all(), given.get("key", ""), given.get("text", "")):
        return None
    sent = [call for call in waiting if call.state == Call.State.NEEDS_INPUT]
    direct = [call for call in waiting if not call.hosted]
    context = {"calls": waiting, "sent": sent, "direct": direct, "leaves": bool(to), "fields": list(given.lists())}
    template = "chats/keep_dialog.html" if direct and not to else "chats/withdraw_dialog.html"
    return TemplateResponse(request, template, context, status=202)  # It is drawn after the lock.


@require_safe
def show_earlier_turns(request: Request, pk: UUID) -> HttpResponse:
    count = screens.MANY_TURNS if "many" in request.GET else screens.TURNS_AT_ONCE
    return render(request, "chats/turns.html", screens.turns_up_to(request.user, _own_turn(request, pk), count))


@require_http_methods(["GET", "HEAD", "POST"])
def edit_turn(request: Request, pk: UUID) -> HttpResponse:
    if request.method != "POST":
        return render(request, "chats/editor.html", {"turn": _own_turn(request, pk), "key": uuid4()})
    with locks.transaction():
        locks.requester(request.user.pk)
        turn, given = _own_turn(request, pk), request.POST
        if question := _ask_before_withdrawing(request, turn.conversation, to=turn):
            return question
        actions.edit_message(turn, given.get("text", ""), attachment_ids(given), given.get("key", ""))
    return done()


@require_POST
@locks.transaction()
def regenerate_turn(request: Request, pk: UUID) -> HttpResponse:
    locks.requester(request.user.pk)
    turn = _own_turn(request, pk)
    if question := _ask_before_withdrawing(request, turn.conversation, to=turn):
        return question
    actions.edit_message(turn, turn.text, key=request.POST.get("key", ""))
    return done()


@require_POST
@locks.transaction()
def view_turn(request: Request, pk: UUID) -> HttpResponse:
    locks.requester(request.user.pk)
    turn = _own_turn(request, pk)
    if turn.hidden_at and (question := _ask_before_withdrawing(request, turn.conversation, to=turn)):
        return question
    actions.view_turn(turn)
    return done()
