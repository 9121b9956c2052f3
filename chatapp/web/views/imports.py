from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from chatapp.lib.errors import Refused
from chatapp.servers import importing
from chatapp.servers.importing import install
from chatapp.servers.importing.entries import LOCAL
from chatapp.web.forms.imports import rows_for
from chatapp.web.requests import Request

PAGE = "servers/import.html"


def paste(request: Request) -> HttpResponse:
    """A POST adds what the person has seen in the preview. With `preview`, it only shows what the text holds."""
    text, is_preview = request.POST.get("text", ""), "preview" in request.POST
    if request.method != "POST" or (is_preview and not text.strip()):
        return render(request, PAGE)
    try:
        reading = importing.read(text)
    except Refused as error:
        return render(request, PAGE, {"problem": str(error)})
    rows = rows_for(reading.drafts, request.POST, request.user)
    chosen = [row for row in rows if row.is_included or len(rows) == 1]
    wants_adding = not is_preview and all(row.form.was_shown for row in rows)
    if wants_adding and chosen and all(row.candidate.is_ready for row in chosen):
        install.add([row.candidate for row in chosen], request.user)
        if all(row.candidate.is_ready for row in chosen):
            return redirect("server", chosen[0].candidate.server.pk) if len(chosen) == 1 else redirect("servers")
    for row in chosen:
        if row.form.was_shown:
            row.show_problems(with_missing=wants_adding)
    problem = _("Tick at least one server to add.") if wants_adding and rows and not chosen else ""
    has_program = any(entry.reason == str(LOCAL) for entry in reading.skipped)
    context = {"rows": rows, "skipped": reading.skipped, "problem": problem, "has_program": has_program}
    return render(request, PAGE, context)
