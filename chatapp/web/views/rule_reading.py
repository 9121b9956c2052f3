"""All that the editor shows of a rule, for someone who may not change it."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from chatapp.lib import durations
from chatapp.policy import reading
from chatapp.policy.models import Rule
from chatapp.policy.warnings.advice import advice
from chatapp.policy.warnings.flaws import flaws
from chatapp.web.requests import Request, require_overseer


@require_safe
def show(request: Request, pk: int) -> HttpResponse:
    require_overseer(request)
    rule = get_object_or_404(Rule.objects.overseen_by(request.user).with_details(), pk=pk)
    context = {
        "rule": rule,
        "flaws": flaws(rule) + advice(rule),
        "stages": [(stage, stage.escalate_after and durations.spell(stage.escalate_after)) for stage in rule.stages],
        "expires": durations.spell(rule.expires),
        "window": durations.spell(rule.window) if reading.counts(rule.when) else "",
    }
    return render(request, "rules/read.html", context)
