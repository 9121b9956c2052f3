from asgiref.sync import async_to_sync
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from chatapp.calls.gate import grants
from chatapp.calls.models import Grant
from chatapp.calls.review.backtest import try_on_past_calls
from chatapp.lib import locks
from chatapp.policy import actions
from chatapp.policy.models import Rule
from chatapp.policy.warnings.advice import advice
from chatapp.policy.warnings.flaws import Surroundings, flaws, flaws_in
from chatapp.servers.listings import refresh_tools
from chatapp.servers.models import Controls, Server
from chatapp.web.forms.rules import RuleForm, SwitchForm
from chatapp.web.presenters.argument_rows import summarize
from chatapp.web.presenters.rule_lists import RuleRow, fold_recipes, recipes_to_offer
from chatapp.web.requests import Request, cleaned, posted, saved


@require_safe
def index(request: Request) -> HttpResponse:
    user = request.user
    rules = list(Rule.objects.visible_to(user).with_details())
    overseen = set(Rule.objects.overseen_by(user))
    around = Surroundings([rule for rule in rules if rule in overseen], rules)
    rows = [RuleRow(rule, rule in overseen, flaws_in(around, rule) if rule in overseen else []) for rule in rules]
    shared, from_recipes = fold_recipes([row for row in rows if not row.rule.owner_id])
    chats = user.conversations.filter(pk__in=user.grants.values("chat_id")).in_bulk()
    context = {
        "shared": shared,
        "from_recipes": from_recipes,
        "offered": recipes_to_offer() if user.is_admin else [],
        "own": [row for row in rows if row.rule.owner_id],
        "grants": [(grant, chats.get(grant.chat_id)) for grant in Grant.objects.managed_by(user)],
        "may_add": _may_add(request),
        "all_stopped": Controls.current().all_stopped,
        "stopped": Server.objects.usable_by(user).filter(is_stopped=True),
    }
    return render(request, "rules/index.html", context)


def _may_add(request: Request) -> bool:
    return request.user.is_admin or (not request.user.is_auditor and request.user.servers.exists())


def _editable(request: Request, pk: int | None) -> Rule:
    rule = Rule() if pk is None else get_object_or_404(Rule.objects.visible_to(request.user), pk=pk)
    if not (Rule.objects.editable_by(request.user).contains(rule) if pk else _may_add(request)):
        raise PermissionDenied
    return rule


def _was_deleted(request: Request, pk: int | None) -> bool:
    """While its editor was open. Only that page sends `version_seen`."""
    return pk is not None and "version_seen" in request.POST and not Rule.objects.filter(pk=pk).exists()


def _offer_as_new(request: Request) -> HttpResponse:
    rule, typed = _editable(request, None), request.POST.copy()
    typed["version_seen"] = str(rule.version)
    form = RuleForm(request.user, typed, instance=rule)
    form.add_error(None, _("This rule was deleted while you were editing it. Save again to add it anew."))
    return render(request, "rules/edit.html", {"form": form, "rule": rule})


def edit(request: Request, pk: int | None = None) -> HttpResponse:
    if _was_deleted(request, pk):
        return _offer_as_new(request)
    rule = _editable(request, pk)
    form = RuleForm(request.user, posted(request), instance=rule)
    if saved(form, lambda: actions.save_rule(rule, request.user)):
        if rule.enabled:
            messages.success(request, _("The rule is saved. It also applies to calls that are waiting."))
        else:
            messages.success(request, _("The rule is saved, and is switched off."))
        return redirect("rules")
    return render(request, "rules/edit.html", {"form": form, "rule": rule})


@require_POST
def preview(request: Request, pk: int | None = None) -> HttpResponse:
    """The draft as a sentence, with its flaws, and if asked for, what it would have done. Nothing is saved."""
    rule = _editable(request, None if _was_deleted(request, pk) else pk)
    for server in Server.objects.managed_by(request.user).filter(listed_at=None, error=""):
        if str(server.pk) == request.POST.get("server"):
            async_to_sync(refresh_tools)(server, request.user)  # so that its tools and their arguments can be offered
    typed = request.POST.copy()
    if "version_seen" in typed:
        typed["version_seen"] = str(rule.version)  # a colleague's change is for the save to report
    typed["name"] = typed.get("name", "").strip() or _("This draft")
    form = RuleForm(request.user, typed, instance=rule)
    context: dict[str, object] = {"form": form, "rule": rule}
    if not form.errors:
        context["flaws"] = flaws(rule) + advice(rule)
    if not form.errors and "try" in request.POST:
        past, masker = try_on_past_calls(rule), Controls.current().masker
        context |= {"past": past, "hits": [(hit, summarize(masker.data(hit.call.arguments))) for hit in past.shown]}
    return render(request, "rules/preview.html", context)


@require_POST
def switch(request: Request, pk: int) -> HttpResponse:
    """The request says which way, so a page that is out of date cannot switch a rule the wrong way."""
    form = SwitchForm(request.POST)
    with locks.policy():
        rule = _editable(request, pk)
        is_on = cleaned(form)["to"] == "on"
        if rule.enabled != is_on:
            rule.enabled = is_on
            actions.save_rule(rule, request.user)
    words = _("“%(name)s” is switched on.") if is_on else _("“%(name)s” is switched off.")
    messages.success(request, words % {"name": rule.name})
    return redirect(f"{reverse('rules')}#switch-{pk}")


@require_POST
def delete(request: Request, pk: int) -> HttpResponse:
    actions.delete_rule(_editable(request, pk), request.user)
    messages.success(request, _("The rule is deleted."))
    return redirect("rules")


@require_POST
def revoke_grant(request: Request, pk: int) -> HttpResponse:
    grants.revoke(get_object_or_404(Grant.objects.managed_by(request.user), pk=pk), request.user)
    messages.success(request, _("You will be asked again."))
    return redirect("rules")
