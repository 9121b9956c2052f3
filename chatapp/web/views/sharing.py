from uuid import UUID

from django.contrib.auth.models import Group
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from chatapp.accounts.models import User
from chatapp.accounts.names import group_named, person_named
from chatapp.chats.history import actions
from chatapp.chats.history.models import Share
from chatapp.chats.history.search import find_match
from chatapp.chats.models import Conversation
from chatapp.lib.errors import Refused
from chatapp.lib.origin import origin_of
from chatapp.lib.text import storable
from chatapp.web.presenters import shared_screen
from chatapp.web.requests import Request, own_chat_or_404

MOST_SUGGESTED = 200


@require_safe
def show(request: Request, pk: UUID) -> HttpResponse:
    if mine := Conversation.objects.visible_to(request.user).filter(pk=pk).first():
        return redirect(mine)
    chat = get_object_or_404(Conversation.objects.shared_with(request.user), pk=pk)
    match = find_match(chat, request.GET.get("q", ""))
    page = shared_screen.page_with(match.turn) if match else request.GET.get("page")
    return render(request, "history/shared.html", {**shared_screen.thread(request.user, chat, page), "match": match})


@require_http_methods(["GET", "POST"])
def shares(request: Request, pk: UUID) -> HttpResponse:
    chat = own_chat_or_404(request, pk)
    if request.method == "POST":
        name, is_group = request.POST.get("name", ""), request.POST.get("kind") == "group"
        try:
            actions.share(chat, group_named(name) if is_group else person_named(name))
        except Refused as refusal:
            return _dialog(request, chat, error=str(refusal), name=storable(name))
    return _dialog(request, chat)


@require_POST
def revoke(request: Request, pk: int) -> HttpResponse:
    share = get_object_or_404(Share, conversation__owner=request.user, pk=pk)
    actions.revoke(share)
    return _dialog(request, share.conversation)


def _dialog(request: Request, chat: Conversation, **typed: str) -> HttpResponse:
    """It suggests only one's own groups and their members, so that it is no directory of everyone."""
    groups = Group.objects.filter(user=request.user).order_by("name")
    people = User.objects.filter(groups__in=groups, is_active=True).exclude(pk=request.user.pk).distinct()
    context = {
        "chat": chat,
        "shares": chat.shares.select_related("user", "group"),
        "groups": groups[:MOST_SUGGESTED],
        "people": people.order_by("username")[:MOST_SUGGESTED],
        "kind": request.POST.get("kind"),
        "link": origin_of(request) + reverse("shared_chat", args=[chat.pk]),
        **typed,
    }
    return render(request, "history/shares.html" if request.method == "POST" else "history/share_dialog.html", context)
