"""Signing in to a server, and out."""

from uuid import UUID

from asgiref.sync import async_to_sync
from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_list_or_404, get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET, require_POST, require_safe
from django_htmx.http import HttpResponseClientRedirect

from chatapp.calls import unavailable_servers
from chatapp.calls.models import UnavailableServer
from chatapp.lib.digest import digest
from chatapp.lib.errors import Refused
from chatapp.lib.origin import origin_of
from chatapp.servers.auth import oauth, sign_in
from chatapp.servers.listings import try_sign_in
from chatapp.servers.mcp.errors import ServerError
from chatapp.servers.models import Server
from chatapp.web.forms.servers import TokenForm
from chatapp.web.requests import Request, done, posted, showing_refusals
from chatapp.web.sessions import own_page

UNDER_WAY = "sign_ins"  # in the session: for each `state`, the server and the page to go back to
MOST_UNDER_WAY = 10


def _server(request: Request, pk: int) -> Server:
    server = get_object_or_404(Server, pk=pk)
    if not server.may_sign_in(request.user):
        raise Http404
    return server


def _way_back(request: Request, server: Server) -> str:
    return own_page(request.GET.get("next", "")[:200], reverse("server", args=[server.pk]))


def _browser(request: Request) -> tuple[str, str]:
    """Where this browser has Sayso, and what ties a sign-in to it."""
    return origin_of(request), digest(request.session.session_key)


def _try_it(request: Request, server: Server) -> None:
    async_to_sync(try_sign_in)(server, request.user)
    messages.success(request, _("You are signed in to “%(label)s”.") % {"label": server.label})


@require_POST
def begin(request: Request, pk: int) -> HttpResponse:
    server = _server(request, pk)
    try:
        url, state = async_to_sync(sign_in.begin)(server, request.user, *_browser(request))
    except ServerError as error:
        raise Refused(error.message) from None
    under_way = [*request.session.get(UNDER_WAY, {}).items(), (state, [server.pk, _way_back(request, server)])]
    request.session[UNDER_WAY] = dict(under_way[-MOST_UNDER_WAY:])
    # The content security policy lets no form lead to another site.
    return HttpResponseClientRedirect(url)


@require_GET
def callback(request: Request, issuer_hash: str) -> HttpResponse:
    if not (started := request.session.get(UNDER_WAY, {}).get(request.GET.get("state"))):
        raise Refused(_("This sign-in took too long, or was started in another browser. Start it again."))
    server, (origin, browser) = _server(request, started[0]), _browser(request)
    try:
        async_to_sync(sign_in.finish)(server, request.user, origin, browser, origin + request.get_full_path())
        _try_it(request, server)
    except ServerError as error:
        messages.error(request, error.message)
    except Refused as error:
        messages.error(request, str(error))
    return redirect(started[1])


def token(request: Request, pk: int) -> HttpResponse:
    server = _server(request, pk)
    if not server.per_user:
        raise Http404
    form, back = TokenForm(posted(request)), _way_back(request, server)
    if form.is_valid():
        with showing_refusals(form):
            sign_in.with_token(server, request.user, form.cleaned_data["token"])
            _try_it(request, server)
            return redirect(back)
    return render(request, "servers/token.html", {"server": server, "form": form, "back": back})


@require_POST
def sign_out(request: Request, pk: int) -> HttpResponse:
    server = _server(request, pk)
    async_to_sync(sign_in.sign_out)(server, request.user)
    messages.success(request, _("Signed out of “%(label)s”.") % {"label": server.label})
    return redirect("server", pk)


@require_POST
def skip(request: Request, pk: UUID, server_pk: int) -> HttpResponse:
    own = UnavailableServer.objects.filter(run__requester=request.user, run__chat_id=pk)
    waits = get_list_or_404(own, server=server_pk, is_waiting=True)  # A kept call and a later turn can each have one.
    chosen = [wait for wait in waits if str(wait.pk) == request.POST.get("wait", str(waits[-1].pk))]
    if not chosen:
        raise Http404
    unavailable_servers.skip(chosen[0], request.user)
    return done()


@login_not_required
@require_safe
def client_document(request: HttpRequest) -> HttpResponse:
    if not oauth.document_url():
        raise Http404
    return JsonResponse(oauth.document())
