"""A server's prompts and resources, from the composer."""

from asgiref.sync import async_to_sync
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_safe

from chatapp.chats import offers
from chatapp.lib.errors import Refused
from chatapp.servers.models import Server
from chatapp.servers.offers import Kind
from chatapp.web.forms.offers import OfferForm, arguments_in
from chatapp.web.requests import Request


@require_safe
def index(request: Request, kind: Kind) -> HttpResponse:
    chosen = request.GET.getlist("servers")
    servers = [server for server in Server.objects.usable_by(request.user) if str(server.pk) in chosen]
    shelves = async_to_sync(offers.shelves)(request.user, servers, kind)
    context = {"shelves": shelves, "is_empty": not any(shelf.offers for shelf in shelves)}
    return render(request, f"offers/{kind}.html", context)


@require_http_methods(["GET", "POST"])
def take(request: Request, pk: int, kind: Kind) -> HttpResponse:
    """GET asks for its arguments, and so does a POST that failed."""
    server = get_object_or_404(Server.objects.usable_by(request.user), pk=pk)
    name, problem = request.GET.get("name", ""), None
    if request.method == "POST":
        try:
            taken = async_to_sync(offers.take)(request.user, server, kind, name, arguments_in(request.POST, kind))
            return render(request, "offers/taken.html", {"drafts": taken.drafts, "text": taken.text})
        except Refused as refusal:
            problem = refusal
    shelf = async_to_sync(offers.shelf)(request.user, server, kind)
    offer = next((each for each in shelf.offers if each.name == name), None)
    if not offer:
        raise problem or shelf.problem or Refused(_("“%(label)s” no longer offers this.") % {"label": server.label})
    form = OfferForm(offer, request.POST if problem else None)
    context = {"server": server, "offer": offer, "form": form, "problem": problem, "kind": kind}
    return render(request, "offers/form.html", context)
