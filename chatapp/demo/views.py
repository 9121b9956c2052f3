"""Pages that exist only under `sayso demo`."""

from asgiref.sync import async_to_sync
from django.conf import settings
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_GET, require_POST

from chatapp.accounts import links
from chatapp.accounts.actions import recheck_account
from chatapp.accounts.models import User
from chatapp.calls.review import queue
from chatapp.lib.origin import origin_of
from chatapp.servers.actions import save_server
from chatapp.servers.listings import refresh_tools
from chatapp.servers.models import Server
from chatapp.web.presenters import agent_snippets
from chatapp.web.requests import Request

DOCS_SERVER = "https://gitmcp.io/openai/tiktoken"


def _only_in_the_demo() -> None:
    if not settings.DEMO:
        raise Http404


@require_GET
def start(request: Request) -> HttpResponse:
    _only_in_the_demo()
    address = f"{origin_of(request)}/mcp"
    if settings.AGENT_OAUTH:
        snippets = agent_snippets.by_sign_in(address)
    else:
        snippets = agent_snippets.by_token(address, has_oauth=False)
    return render(request, "demo/start.html", {"snippet": snippets[0], "needs_token": not settings.AGENT_OAUTH})


@login_not_required
@require_GET
def enter(request: HttpRequest, secret: str, username: str) -> HttpResponse:
    _only_in_the_demo()
    if not links.is_valid("demo", secret):
        raise Http404
    return _first_page(_become(request, username))


@require_POST
def switch(request: Request) -> HttpResponse:
    _only_in_the_demo()
    user = _become(request, request.POST.get("username", ""))
    if "stay" in request.POST:
        return _first_page(user)
    return redirect("queue" if queue.waiting_for(user).exists() else "new_chat")


def _first_page(user: User) -> HttpResponse:
    return redirect("activity" if user.is_auditor else "demo_start")


def _become(request: HttpRequest, username: str) -> User:
    user, before = get_object_or_404(User.objects.active_people(), username=username), request.user
    login(request, user)
    if isinstance(before, User):
        recheck_account(before)
    return user


@require_POST
def add_docs_server(request: Request) -> HttpResponse:
    _only_in_the_demo()
    server = Server.objects.usable_by(request.user).filter(label__iexact="tiktoken").first()
    if not server:
        server = Server(owner=request.user, label="tiktoken", url=DOCS_SERVER, mode=Server.Mode.HOSTED)
        server.description = "Documentation of OpenAI's tiktoken library"
        save_server(server, request.user)
        async_to_sync(refresh_tools)(server)
    return redirect("server", server.pk)
