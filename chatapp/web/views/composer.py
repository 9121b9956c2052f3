"""What the composer adds to a message: files, and a server's prompts and resources."""

from uuid import UUID

from asgiref.sync import async_to_sync
from django import forms
from django.http import HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from chatapp.chats import attachments, offers
from chatapp.chats.models import Attachment
from chatapp.lib.errors import Refused
from chatapp.lib.text import humanize, one_line_end, reveal, tidy
from chatapp.servers.models import Server
from chatapp.servers.offers import Kind, Offer
from chatapp.web.forms.chats import attachment_ids
from chatapp.web.forms.fields import marked
from chatapp.web.requests import Request, done

FIELD_PREFIX = "argument"
LONGEST_ARGUMENT = 200_000


@require_safe
def show_attachment(request: Request, pk: UUID) -> HttpResponse:
    return get_object_or_404(attachments.visible_to(request.user), pk=pk).response(request.headers.get("Range", ""))


@require_http_methods(["GET", "POST"])
def unsent_attachments(request: Request) -> HttpResponse:
    """The chips of an upload, or of a composer that was reloaded."""
    if request.method == "POST":
        added = attachments.receive(request.user, request.FILES.getlist("file"))
        return render(request, "attachments/drafts.html", {"drafts": added}, status=201)
    ids = attachment_ids(request.GET)
    found = sorted(
        Attachment.objects.drafts().filter(owner=request.user, pk__in=ids), key=lambda each: ids.index(each.pk)
    )
    return render(request, "attachments/drafts.html", {"drafts": found})


@require_POST
def choose_encoding(request: Request, pk: UUID) -> HttpResponse:
    draft = get_object_or_404(Attachment.objects.drafts(), owner=request.user, pk=pk)
    attachments.choose_encoding(request.user, draft, request.POST.get("encoding", ""))
    return render(request, "attachments/drafts.html", {"drafts": [draft]})


@require_POST
def discard_attachment(request: Request, pk: UUID) -> HttpResponse:
    attachments.discard(get_object_or_404(Attachment.objects.drafts(), owner=request.user, pk=pk), request.user)
    return done()


class OfferForm(forms.Form):
    def __init__(self, offer: Offer, data: QueryDict | None) -> None:
        super().__init__(data, prefix=FIELD_PREFIX)
        for argument in offer.arguments:
            self.fields[argument.name] = forms.CharField(
                label=marked(reveal(humanize(argument.name)), argument.required),
                help_text=reveal(argument.description),
                required=argument.required,
                strip=False,
                widget=forms.Textarea(attrs={"rows": 1, "dir": "auto"}),
            )


def _read_arguments(data: QueryDict, kind: Kind) -> dict[str, str]:
    """One that was left empty is not sent, so that the server's default holds."""
    start = f"{FIELD_PREFIX}-"
    typed = {key.removeprefix(start): str(data[key]) for key in data if key.startswith(start)}
    arguments = {}
    for key, text in typed.items():
        trimmed = tidy(text, _("An argument"), LONGEST_ARGUMENT)
        # Spaces count in a prompt's text, but one that was pasted along with an id would name another resource.
        arguments[key] = one_line_end(text) if kind is Kind.PROMPTS else trimmed
    return {key: text for key, text in arguments.items() if text}


@require_safe
def list_offers(request: Request, kind: Kind) -> HttpResponse:
    chosen = request.GET.getlist("servers")
    servers = [server for server in Server.objects.usable_by(request.user) if str(server.pk) in chosen]
    shelves = async_to_sync(offers.shelves)(request.user, servers, kind)
    context = {"shelves": shelves, "is_empty": not any(shelf.offers for shelf in shelves)}
    return render(request, f"offers/{kind}.html", context)


@require_http_methods(["GET", "POST"])
def take_offer(request: Request, pk: int, kind: Kind) -> HttpResponse:
    """GET asks for its arguments, and so does a POST that failed."""
    server = get_object_or_404(Server.objects.usable_by(request.user), pk=pk)
    name, problem = request.GET.get("name", ""), None
    if request.method == "POST":
        try:
            taken = async_to_sync(offers.take)(request.user, server, kind, name, _read_arguments(request.POST, kind))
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
