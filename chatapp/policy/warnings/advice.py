"""What may be just what the author of a rule wants, so that only the editor mentions it."""

from django.contrib.auth.models import Group
from django.utils.translation import gettext as _

from chatapp.policy import conditions, reviewers
from chatapp.policy.editor.built import BuiltCondition
from chatapp.policy.editor.checks import SQL_TESTS_TO_ALLOW, SQL_TESTS_TO_RESTRICT, SqlCheck
from chatapp.policy.models import Rule
from chatapp.policy.warnings.argument_flaws import without_an_answer
from chatapp.policy.warnings.flaws import warn_if_all_must_approve


def advice(rule: Rule) -> list[str]:
    return [
        *warn_if_all_must_approve(rule),
        *_warn_about_agents(rule),
        *_warn_about_sql(rule),
        *_warn_about_order(rule),
    ]


def _warn_about_agents(rule: Rule) -> list[str]:
    found = []
    if conditions.reads(rule.when, "agent"):
        found.append(_("An agent's owner chooses its name, and can get past this rule by choosing another."))
    reads_chat = any(conditions.reads(rule.when, name) for name in ("chat.servers", "chat.tools"))
    if reads_chat and conditions.answer_given(rule.when, origin="agent") is None:
        words = _("An agent has no chat. Its calls %(then)s, unless the rest of the condition decides.")
        found.append(words % {"then": without_an_answer(rule)})
    return found


def _warn_about_sql(rule: Rule) -> list[str]:
    built = BuiltCondition.read(rule.when)
    if not built or not isinstance(built.check, SqlCheck):
        return []
    test = built.check.test
    if rule.effect == Rule.Effect.ALLOW and test not in (*SQL_TESTS_TO_ALLOW, "write"):
        return [_("This also allows SQL that goes on to do worse, unless another rule asks or denies.")]
    if rule.effect != Rule.Effect.ALLOW and test not in SQL_TESTS_TO_RESTRICT:
        return [_("SQL gets past this rule by adding a more dangerous statement. Cover that with another rule.")]
    return []


def _warn_about_order(rule: Rule) -> list[str]:
    words = _(
        "A manager who approves for %(group)s cannot count again as the manager, and the call would be stuck. "
        "Ask the manager first, or give that stage a group to escalate to."
    )
    earlier: list[Group] = []
    for stage in rule.stages:
        if stage.manager and not stage.escalate_to:
            return [words % {"group": group} for group in earlier if reviewers.managers().filter(groups=group).exists()]
        earlier += stage.groups
    return []
