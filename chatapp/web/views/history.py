"""Finding, filing, exporting and sharing chats."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

from django.contrib.auth.models import Group
from django.http import Http404, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from chatapp.accounts.models import User
from chatapp.accounts.names import group_named, person_named
from chatapp.chats.history import actions, transcripts
from chatapp.chats.history.models import Share
from chatapp.chats.history.search import Search, find_match
from chatapp.chats.models import Conversation
from chatapp.chats.models.chats import own_chat_alone
from chatapp.lib.errors import Refused
from chatapp.lib.origin import origin_of
from chatapp.lib.text import storable
from chatapp.web.presenters import chat_lists, paging, screens
from chatapp.web.requests import Request, done, own_chat_or_404

QUICK_HITS = 12
MOST_SUGGESTED = 200


@require_safe
def index(request: Request) -> HttpResponse:
    tab = request.GET.get("tab")
    if tab not in ("archived", "shared"):
        tab = "own"
    search = Search(request.user, request.GET.get("q", ""), own=tab != "shared", shared=tab != "archived")
    page = paging.number_in(request.GET.get("page"))
    if search.query and tab != "archived":
        found = search.chats()
    elif tab == "shared":
        found = Conversation.objects.shared_with(request.user)
    else:
        found = search.chats().filter(is_archived=tab == "archived")
    size = chat_lists.AT_A_TIME
    chats = list(chat_lists.light(found)[(page - 1) * size :][: size + 1])
    context: dict[str, Any] = {"search": search, "tab": tab, "hits": search.hits(chats[:size])}
    context["next_page"] = page + 1 if len(chats) > size else None
    return render(request, "history/rows.html" if request.htmx else "history/index.html", context)


@require_safe
def quick(request: Request) -> HttpResponse:
    search = Search(request.user, request.GET.get("q", ""), shared=True)
    found = search.chats() if search.query else search.chats().filter(is_archived=False)
    hits = search.hits(list(chat_lists.light(found)[:QUICK_HITS]))
    return render(request, "history/quick.html", {"search": search, "hits": hits})


@require_safe
def older(request: Request) -> HttpResponse:
    pages = paging.number_in(request.GET.get("page"))
    return render(request, "history/links.html", chat_lists.older(request.user, pages, request.GET.get("chat", "")))


@require_POST
def mark(request: Request, pk: UUID, action: Callable[[Conversation, bool], object], to: bool) -> HttpResponse:
    """Pins or archives. The socket does not redraw the page of all chats, so a row there gets its new self."""
    chat = own_chat_or_404(request, pk)
    action(chat, to)
    if "row" not in request.POST:
        return done()
    chat.refresh_from_db()
    return render(request, "history/row_state.html", {"chat": chat})


@require_POST
def seen(request: Request, pk: UUID) -> HttpResponse:
    if not (chat := own_chat_alone.first(request.user.pk, pk)):
        raise Http404
    actions.mark_seen(chat)
    return done()


@require_safe
def export(request: Request, pk: UUID) -> StreamingHttpResponse:
    return transcripts.download(own_chat_or_404(request, pk), request.GET.get("format", "md"))


@require_safe
def show_shared(request: Request, pk: UUID) -> HttpResponse:
    if mine := Conversation.objects.visible_to(request.user).filter(pk=pk).first():
        return redirect(mine)
    chat = get_object_or_404(Conversation.objects.shared_with(request.user), pk=pk)
    match = find_match(chat, request.GET.get("q", ""))
    page = screens.shared_page_with(match.turn) if match else request.GET.get("page")
    return render(request, "history/shared.html", {**screens.shared_thread(request.user, chat, page), "match": match})


@require_http_methods(["GET", "POST"])
def share(request: Request, pk: UUID) -> HttpResponse:
    chat = own_chat_or_404(request, pk)
    if request.method == "POST":
        name, is_group = request.POST.get("name", ""), request.POST.get("kind") == "group"
        try:
            actions.share(chat, group_named(name) if is_group else person_named(name))
        except Refused as refusal:
            return _show_shares(request, chat, error=str(refusal), name=storable(name))
    return _show_shares(request, chat)


@require_POST
def revoke_share(request: Request, pk: int) -> HttpResponse:
    share = get_object_or_404(Share, conversation__owner=request.user, pk=pk)
    actions.revoke(share)
    return _show_shares(request, share.conversation)


def _show_shares(request: Request, chat: Conversation, **typed: str) -> HttpResponse:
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
