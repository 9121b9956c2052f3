from typing import Any
from uuid import UUID

from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST, require_safe

from chatapp.chats.history import actions, downloads
from chatapp.chats.history.search import Search
from chatapp.chats.models import Conversation
from chatapp.web.presenters import chat_lists, paging
from chatapp.web.requests import Request, done, own_chat_or_404

QUICK_HITS = 12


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
    context = {**chat_lists.older(request.user, pages), "current": request.GET.get("chat")}
    return render(request, "history/links.html", context)


def _changed(request: Request, chat: Conversation) -> HttpResponse:
    """The socket does not redraw the page of all chats, so a row there gets its new self."""
    if "row" not in request.POST:
        return done()
    chat.refresh_from_db()
    return render(request, "history/row_state.html", {"chat": chat})


@require_POST
def pin(request: Request, pk: UUID, to: bool) -> HttpResponse:
    actions.pin(chat := own_chat_or_404(request, pk), to)
    return _changed(request, chat)


@require_POST
def archive(request: Request, pk: UUID, to: bool) -> HttpResponse:
    actions.archive(chat := own_chat_or_404(request, pk), to)
    return _changed(request, chat)


@require_POST
def seen(request: Request, pk: UUID) -> HttpResponse:
    actions.mark_seen(own_chat_or_404(request, pk))
    return done()


@require_safe
def export(request: Request, pk: UUID) -> StreamingHttpResponse:
    return downloads.download(own_chat_or_404(request, pk), request.GET.get("format", "md"))
