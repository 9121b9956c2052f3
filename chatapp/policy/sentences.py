"""Reading a rule back in plain words."""

from django.contrib.humanize.templatetags.humanize import apnumber
from django.utils.text import capfirst
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from chatapp.lib import durations
from chatapp.policy import reading
from chatapp.policy.editor.built import BuiltCondition
from chatapp.policy.models import Rule
from chatapp.policy.totals import Scope


def sentence(rule: Rule) -> str:
    tools = _("every call") if rule.tool == "*" else _("a call to %(tool)s") % {"tool": rule.tool}
    parts = {"calls": tools, "server": _where(rule)}
    if rule.effect == Rule.Effect.ASK:
        group = rule.reviewers.name if rule.reviewers else ""
        parts["who"] = whose(group, rule.approvals, rule.self_approval, rule.require_note)
        parts["time"] = durations.spell(rule.expires)
        words = _("%(calls)s on %(server)s needs %(who)s, within %(time)s.") % parts
    elif rule.effect == Rule.Effect.ALLOW:
        words = _("%(calls)s on %(server)s runs without asking.") % parts
    else:
        words = _("%(calls)s on %(server)s never runs.") % parts
    built = BuiltCondition.read(rule.when)
    if rule.when:
        condition = built.words(_counted_calls(rule)) if built else _("its condition holds")
        words = _("when %(condition)s, %(sentence)s") % {"condition": condition, "sentence": words}
    sentences = [str(capfirst(words))]
    if not built and Scope(rule.per, rule.window) != Scope() and reading.counts(rule.when):
        sentences.append(_("Its condition counts %(calls)s.") % {"calls": _counted_calls(rule)})
    if rule.fallback:
        sentences.append(_("As a fallback, it gives way to any ordinary rule of the admins that matches."))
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


def whose(group: str, approvals: int, self_approval: bool, require_note: bool, *, has_owners: bool = False) -> str:
    """Whose say-so is needed. `has_owners` is for a service account's call."""
    who = _("the say-so of the person who asked")
    if group:
        who = ngettext("%(number)s person from %(group)s", "%(number)s people from %(group)s", approvals)
        who %= {"number": apnumber(approvals), "group": group}
        if not self_approval and has_owners:
            who = _("%(who)s, never the requester's owners") % {"who": who}
        elif not self_approval:
            who = _("%(who)s, never the requester") % {"who": who}
    return _("%(who)s, with a note") % {"who": who} if require_note else who
