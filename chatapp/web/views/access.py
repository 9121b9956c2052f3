"""The Access page: everyone's tokens, agents and grants."""

from typing import Any

from django.conf import settings
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from chatapp.accounts import tokens
from chatapp.calls.gate import grants
from chatapp.calls.review import access
from chatapp.lib.text import storable
from chatapp.web.presenters import paging
from chatapp.web.requests import Request, require_admin, require_overseer

LONGEST_NAME = 150


@require_safe
def index(request: Request) -> HttpResponse:
    require_overseer(request)
    person = storable(request.GET.get("user", "")).strip()[:LONGEST_NAME]
    issued, given = access.all_tokens(request.user), access.all_grants(request.user)
    if person:
        people = access.people_like(person)
        issued, given = issued.filter(user__in=people), access.grants_of(given, people)
    lists: dict[str, QuerySet[Any]] = {
        "tokens": issued.exclude(access.IS_AGENT),
        "agents": issued.filter(access.IS_AGENT),
        "grants": given,
    }
    pages = {kind: Paginator(rows, paging.SIZE) for kind, rows in lists.items()}
    kind = request.GET.get("kind", "")
    if kind not in pages:
        kind = next((each for each in pages if pages[each].count), "tokens")
    page = pages[kind].get_page(request.GET.get("page"))
    context = {"person": person, "kind": kind, "pages": pages, "page": page, "has_oauth": settings.AGENT_OAUTH}
    if kind == "grants":
        context["grants"] = [(grant, access.last_use(grant)) for grant in page]
    return render(request, "access/index.html", context)


@require_POST
def revoke_token(request: Request, pk: int) -> HttpResponse:
    require_admin(request)
    token = access.tokens_revocable_by(request.user).filter(pk=pk).first()
    if not token:
        return _back(request, _("It was already revoked."))
    tokens.revoke_token(token, request.user)
    if token.is_agent:
        words = _("“%(name)s” of %(person)s no longer works, and its calls that were not sent are withdrawn.")
    else:
        words = _("“%(name)s” of %(person)s no longer works.")
    return _back(request, words % {"name": token.name, "person": token.user.username})


@require_POST
def revoke_grant(request: Request, pk: int) -> HttpResponse:
    require_admin(request)
    grant = access.grants_revocable_by(request.user).filter(pk=pk).first()
    if not grant:
        return _back(request, _("It was already revoked."))
    grants.revoke(grant, request.user)
    return _back(request, _("The grant is revoked. %(person)s will be asked again.") % {"person": grant.user.username})


def _back(request: Request, words: str) -> HttpResponse:
    """To the same tab, search and page."""
    messages.success(request, words)
    return redirect(reverse("access", query=request.GET))
