"""The Agents page: how to connect one, and those that are connected."""

from django.conf import settings
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from chatapp.accounts import tokens
from chatapp.accounts.models import Scope
from chatapp.gateway import catalog
from chatapp.lib.origin import origin_of
from chatapp.web.forms.agents import AgentForm
from chatapp.web.presenters import agent_snippets
from chatapp.web.requests import Request, posted, showing_refusals
from chatapp.web.views import shown_once


def index(request: Request) -> HttpResponse:
    form = AgentForm(posted(request))
    if form.is_valid():
        with showing_refusals(form):
            return show_token(request, tokens.create_own_token(request.user, scopes=[Scope.TOOLS], **form.cleaned_data))
    address, agents = _address(request), list(tokens.agents_managed_by(request.user))
    context = {
        "form": form,
        "address": address,
        "labels": [server.label for server in catalog.servers_for(request.user)],
        "own": [agent for agent in agents if agent.user == request.user],
        "of_services": [agent for agent in agents if agent.user != request.user],
        "has_oauth": settings.AGENT_OAUTH,
        "by_sign_in": agent_snippets.by_sign_in(address),
        "by_token": agent_snippets.by_token(address, has_oauth=settings.AGENT_OAUTH),
    }
    return render(request, "agents/index.html", context)


def show_token(request: Request, secret: str) -> HttpResponse:
    snippets = agent_snippets.by_token(_address(request), has_oauth=settings.AGENT_OAUTH)
    return shown_once.hand_over(request, "agent", secret=secret, snippets=snippets)


@require_POST
def revoke(request: Request, pk: int) -> HttpResponse:
    agent = get_object_or_404(tokens.agents_managed_by(request.user), pk=pk)
    tokens.revoke_token(agent, request.user)
    words = _("“%(name)s” no longer works, and its calls that were not sent are withdrawn.")
    messages.success(request, words % {"name": agent.name})
    return redirect("agents")


def _address(request: Request) -> str:
    return f"{origin_of(request)}/mcp"
