"""A recipe for a server: its few questions, the preview of its rules, and saving them."""

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _

from chatapp.policy import recipes
from chatapp.policy.recipes.plans import make_plan, save_plan, why_unfit
from chatapp.policy.recipes.previews import preview
from chatapp.servers.models import Server
from chatapp.web.forms.recipes import RecipeForm
from chatapp.web.requests import Request, posted, showing_refusals


def use(request: Request, pk: int) -> HttpResponse:
    server = get_object_or_404(Server.objects.known_to(request.user).prefetch_related("tools"), pk=pk)
    if not recipes.may_use(request.user, server):
        raise PermissionDenied
    wanted = request.GET.get("recipe", "")
    if wanted and wanted not in recipes.RECIPES:
        raise Http404
    recipe = next((each for each in recipes.fitting(server) if not wanted or each.key == wanted), None)
    if not recipe:
        return render(request, "recipes/unfit.html", {"server": server, "why": why_unfit(server, wanted)})

    form = RecipeForm(recipe, posted(request))
    context: dict[str, object] = {"server": server, "recipe": recipe, "form": form}
    if form.is_valid():
        with showing_refusals(form):
            plan = make_plan(recipe, form.cleaned_data[recipe.setting], form.cleaned_data["reviewers"], form.before)
            context["preview"] = preview(plan)
            if "save" in request.POST:
                save_plan(plan, request.POST["save"], request.user)
                messages.success(request, _("The recipe's rules are saved. They also apply to calls that are waiting."))
                return redirect("server", server.pk)
    return render(request, "recipes/use.html", context)
