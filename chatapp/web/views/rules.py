from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from chatapp.policy import actions
from chatapp.policy.models import Rule
from chatapp.policy.verdicts import covers_tool
from chatapp.web.forms.reading import saved
from chatapp.web.forms.rules import RuleForm
from chatapp.web.requests import Request, require_admin


@require_safe
def index(request: Request) -> HttpResponse:
    rules = Rule.objects.visible_to(request.user).select_related("server", "reviewers")
    rows = [(rule, _warning(rule)) for rule in rules.prefetch_related("server__tools")]
    return render(request, "rules/index.html", {"rules": rows})


def _warning(rule: Rule) -> str:
    server = rule.server
    if server and server.listed_at and not any(covers_tool(rule, tool.name) for tool in server.tools.all()):
        return f"No tool of {server.label} matches this rule."
    if rule.reviewers and rule.reviewers.user_set.filter(is_active=True).count() < rule.approvals:
        return f"{rule.reviewers.name} has too few people to approve these calls."
    return ""


def edit(request: Request, pk: int | None = None) -> HttpResponse:
    require_admin(request)
    rule = Rule() if pk is None else get_object_or_404(Rule, pk=pk)
    form = RuleForm(request.user, request.POST if request.method == "POST" else None, instance=rule)
    if saved(form, lambda: actions.save_rule(rule, request.user)):
        messages.success(request, "The rule is saved. It also applies to calls that are waiting.")
        return redirect("rules")
    return render(request, "rules/edit.html", {"form": form, "rule": rule})


@require_POST
def delete(request: Request, pk: int) -> HttpResponse:
    require_admin(request)
    actions.delete_rule(get_object_or_404(Rule, pk=pk), request.user)
    messages.success(request, "The rule is deleted.")
    return redirect("rules")
