"""Reading a rule back in plain words."""

from django.contrib.humanize.templatetags.humanize import apnumber
from django.utils.text import capfirst

from chatapp.lib import durations
from chatapp.policy.comparisons import Comparison
from chatapp.policy.models import Rule


def sentence(rule: Rule) -> str:
    tools = "every call" if rule.tool == "*" else f"a call to {rule.tool}"
    condition = f"when {Comparison.read(rule.when) or 'its condition holds'}, " if rule.when else ""
    if rule.effect == Rule.Effect.ASK:
        group = rule.reviewers.name if rule.reviewers else ""
        who = whose(group, rule.approvals, rule.self_approval, rule.require_note)
        outcome = f"needs {who}, within {durations.spell(rule.expires)}"
    else:
        outcome = "runs without asking" if rule.effect == Rule.Effect.ALLOW else "never runs"
    return str(capfirst(f"{condition}{tools} on {rule.server or 'any server'} {outcome}."))


def whose(group: str, approvals: int, self_approval: bool, require_note: bool) -> str:
    """Whose say-so is needed."""
    who = "the say-so of the person who asked"
    if group:
        who = f"{apnumber(approvals)} {'person' if approvals == 1 else 'people'} from {group}"
        who += "" if self_approval else ", never the requester"
    return who + (", with a note" if require_note else "")
