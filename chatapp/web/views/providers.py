from collections.abc import Callable
from uuid import UUID

from django.conf import settings
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from chatapp.accounts.models import User
from chatapp.providers import actions
from chatapp.providers.kinds import BUILTIN
from chatapp.providers.models import ChatModel, Provider
from chatapp.web.forms.providers import ChooseModelsForm, ConnectForm
from chatapp.web.requests import Request, done, posted, require_admin, saved


def connect(request: Request) -> HttpResponse:
    if not settings.DEMO:  # there, anyone can switch to the admin's account
        require_admin(request)
    initial = {"kind": request.GET.get("kind", "openai")}
    form = ConnectForm(posted(request), initial=initial)
    is_ready = form.is_valid() and form.is_complete
    form.charge_trials(request.user)
    is_instead = "instead" in request.GET
    save: Callable[[Provider, User, list[str]], None] = actions.save_provider
    if is_ready and is_instead and not form.provider.is_builtin:
        save = actions.connect_instead_of_builtin
    if is_ready and saved(form, lambda: save(form.provider, request.user, form.models)):
        messages.success(request, _("%(title)s is connected.") % {"title": form.provider.title})
        return redirect("new_chat")
    context = {
        "form": form,
        "is_first": not ChatModel.objects.exists(),
        "replaces_builtin": is_instead and actions.unready_builtin(),
    }
    return render(request, "providers/connect.html", context)


def choose_models(request: Request, pk: int) -> HttpResponse:
    require_admin(request)
    provider = get_object_or_404(Provider.objects.exclude(kind=BUILTIN), pk=pk)
    form = ChooseModelsForm(posted(request), provider)
    is_saved = saved(form, lambda: form.save(request.user))
    form.charge_trials(request.user)
    if is_saved:
        messages.success(request, _("The models of “%(provider)s” are saved.") % {"provider": provider})
        return redirect("admin:providers_chatmodel_changelist")
    return render(request, "providers/models.html", {"form": form, "provider": provider})


@require_POST
def acknowledge(request: Request, pk: UUID) -> HttpResponse:
    require_admin(request)
    actions.acknowledge(pk, request.user)
    return done()
