"""Reading a rule back in plain words."""

from django.contrib.humanize.templatetags.humanize import apnumber
from django.utils.text import capfirst
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from chatapp.lib import durations
from chatapp.policy import reading
from chatapp.policy.editor.built import BuiltCondition
from chatapp.policy.models import Rule, Stage
from chatapp.policy.totals import Scope


def sentence(rule: Rule) -> str:
    tools = _("every call") if rule.tool == "*" else _("a call to %(tool)s") % {"tool": rule.tool}
    parts = {"calls": tools, "server": _where(rule)}
    if rule.effect == Rule.Effect.ASK:
        parts["who"] = whom_it_asks(rule)
        parts["time"] = durations.spell(rule.expires)
        words = _("%(calls)s on %(server)s needs %(who)s, within %(time)s.") % parts
    elif rule.effect == Rule.Effect.ALLOW:
        words = _("%(calls)s on %(server)s runs without asking.") % parts
    else:
        words = _("%(calls)s on %(server)s is denied.") % parts
    built = BuiltCondition.read(rule.when)
    if rule.when:
        condition = built.words(_counted_calls(rule)) if built else _("its condition holds")
        words = _("when %(condition)s, %(sentence)s") % {"condition": condition, "sentence": words}
    sentences = [str(capfirst(words))]
    if not built and Scope(rule.per, rule.window) != Scope() and reading.counts(rule.when):
        sentences.append(_("Its condition counts %(calls)s.") % {"calls": _counted_calls(rule)})
    if rule.fallback:
        sentences.append(_("As a fallback, it gives way to any ordinary rule of the admins that matches."))
    if rule.effect == Rule.Effect.ASK and not rule.in_slack:
        sentences.append(_("Its calls cannot be decided in Slack."))
    if not rule.enabled:
        sentences.append(_("This rule is switched off."))
    return " ".join(sentences)


def _counted_calls(rule: Rule) -> str:
    parts = {"time": durations.spell(rule.window), "argument": ".".join(rule.scope.path)}
    if rule.scope.path:
        return _("all calls with the same %(argument)s in the last %(time)s") % parts
    if rule.scope.is_shared:
        return _("everyone's calls in the last %(time)s") % parts
    return _("the requester's calls in the last %(time)s") % parts


def _where(rule: Rule) -> str:
    if rule.server and rule.outlives_server and rule.server.has_moved:
        return _("%(server)s, or at an address that it had before,") % {"server": rule.server}
    if rule.server:
        return rule.server.label
    if rule.removed_server:
        return _("any server at the address of the removed “%(server)s”") % {"server": rule.removed_server}
    return _("any server")


def whom_it_asks(rule: Rule) -> str:
    path = _(", then ").join(map(_stage_in_words, rule.stages))
    return _with_terms(path, rule.self_approval, rule.require_note)


def _stage_in_words(stage: Stage) -> str:
    who = stage.whom if stage.manager else _people_from(stage.whom, stage.approvals)
    if not stage.escalate_to:
        return who
    parts = {"who": who, "group": stage.escalate_to.name}
    if stage.escalate_after:
        parts["time"] = durations.spell(stage.escalate_after)
        return _("%(who)s (or, after %(time)s, %(group)s too)") % parts
    if stage.manager:
        return _("%(who)s (or, if there is none who can decide, %(group)s)") % parts
    return _("%(who)s (or, if they are too few, %(group)s too)") % parts


def whose(group: str, approvals: int, self_approval: bool, require_note: bool, *, has_owners: bool = False) -> str:
    """Whose say-so is needed. `has_owners` is for a service account's call."""
    reviewers = _people_from(group, approvals) if group else ""
    return _with_terms(reviewers, self_approval, require_note, has_owners=has_owners)


def _people_from(group: str, approvals: int) -> str:
    words = ngettext("%(number)s person from %(group)s", "%(number)s people from %(group)s", approvals)
    return words % {"number": apnumber(approvals), "group": group}


def _with_terms(reviewers: str, self_approval: bool, require_note: bool, *, has_owners: bool = False) -> str:
    who = reviewers or _("the say-so of the person who asked")
    if reviewers and not self_approval and has_owners:
        who = _("%(who)s, never the requester's owners") % {"who": who}
    elif reviewers and not self_approval:
        who = _("%(who)s, never the requester") % {"who": who}
    return _("%(who)s, with a note") % {"who": who} if require_note else who
