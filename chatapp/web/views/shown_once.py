"""Pages that show a new secret. The POST that makes one redirects here, so that a reload makes no second one."""

import base64
import json
import secrets
from contextlib import suppress
from typing import Any, Literal

from cryptography.fernet import Fernet, InvalidToken
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from chatapp.accounts import two_factor
from chatapp.lib.digest import signature
from chatapp.web.requests import Request

Kind = Literal["token", "agent", "invitation", "recovery-codes"]
TEMPLATES = {
    "token": "accounts/token.html",
    "agent": "agents/token.html",
    "invitation": "accounts/invited.html",
    "recovery-codes": "accounts/recovery_codes.html",
}
LIFE_SECONDS = 600


def hand_over(request: HttpRequest, kind: Kind, **context: Any) -> HttpResponse:
    ticket = secrets.token_urlsafe(16)
    request.session[_place(kind, ticket)] = _cipher(ticket).encrypt(json.dumps(context).encode()).decode()
    request.session.save()  # a repeat of this request may be sent to the page before this one has ended
    return redirect("shown_once", kind, ticket)


@require_safe
def show(request: Request, kind: str, ticket: str) -> HttpResponse:
    if kind not in TEMPLATES:
        raise Http404
    if request.method == "GET":
        with suppress(InvalidToken):
            sealed = request.session.pop(_place(kind, ticket), "")
            context = json.loads(_cipher(ticket).decrypt(sealed, LIFE_SECONDS))
            if kind == "recovery-codes":
                two_factor.note_codes_seen(request.user)
            return render(request, TEMPLATES[kind], context)
    return render(request, "accounts/shown_before.html", {"kind": kind})


def _place(kind: str, ticket: str) -> str:
    return signature("shown once: place", kind, ticket)


def _cipher(ticket: str) -> Fernet:
    """Sessions are not encrypted, so the secret waits there under a key made from the server's key and the ticket."""
    return Fernet(base64.urlsafe_b64encode(bytes.fromhex(signature("shown once: key", ticket))))
