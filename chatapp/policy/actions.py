from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from chatapp import jobs
from chatapp.accounts.models import User
from chatapp.accounts.names import group_named
from chatapp.audit.actions import record, record_each
from chatapp.lib import locks
from chatapp.lib.digest import digest
from chatapp.lib.errors import Forbidden
from chatapp.policy.models import Rule, Stage
from chatapp.servers import actions as servers
from chatapp.servers.models import Server

MOST_PERSONAL_RULES = 200


def reviewer_group(name: str, actor: User) -> Group:
    if not actor.is_admin:
        raise Forbidden(_("Only an admin's rule can name reviewers."))
    return group_named(name)


def check_rule(rule: Rule, actor: User | None) -> None:
    if actor and not actor.is_admin and not (rule.server and rule.server.owner == actor):
        raise Forbidden(_("Only admins make rules for shared servers, or for all. Choose one of your own servers."))
    if actor and actor.is_service and rule.effect == Rule.Effect.ALLOW:
        raise Forbidden(_("A service account cannot make an allow rule, which would decide in its owners' place."))
    rule.full_clean()


@locks.policy()
def save_rule(rule: Rule, actor: User | None) -> None:
    check_rule(rule, actor)
    if not rule.pk and rule.owner and rule.owner.rules.count() >= MOST_PERSONAL_RULES:
        words = ngettext(
            "You have %(most_personal_rules)s rule, which is the limit. Delete one first.",
            "You have %(most_personal_rules)s rules, which is the limit. Delete one first.",
            MOST_PERSONAL_RULES,
        )
        raise ValidationError(words % {"most_personal_rules": MOST_PERSONAL_RULES})
    rule.version = Rule.objects.filter(pk=rule.pk).values_list("version", flat=True).first() or 0
    store_rules([rule], actor)


@locks.policy()
def store_rules(rules: list[Rule], actor: User | None) -> None:
    """For rules that have been checked, and that have the version that is stored. Many take only a few statements."""
    if not rules:
        return
    for rule in rules:
        rule.version += 1
    staged = [(rule, rule.stages) for rule in rules if rule.has_stages]
    old, new = [rule for rule in rules if rule.pk], [rule for rule in rules if not rule.pk]
    columns = [column.name for column in Rule._meta.concrete_fields if not column.primary_key]
    Rule.objects.bulk_create(old, batch_size=1000, update_conflicts=True, update_fields=columns, unique_fields=["id"])
    Rule.objects.bulk_create(new, batch_size=1000)
    Stage.objects.filter(rule__in=old).delete()
    for rule, stages in staged:
        rule.stages = stages
        for stage in stages:
            stage.pk, stage.rule = None, rule
    Stage.objects.bulk_create([stage for _rule, stages in staged for stage in stages], batch_size=1000)
    record_each("rule.saved", [(rule, _audit_facts(rule)) for rule in rules], actor)
    jobs.enqueue("review_open_calls")


def _audit_facts(rule: Rule) -> dict[str, object]:
    return {
        "version": rule.version,
        "server": rule.server_id,
        "removed_server": rule.removed_server_id,
        "when": digest(rule.when),
        "tool": digest(rule.tool),
        "effect": rule.effect,
        "reviewers": rule.reviewers_id,
        "approvals": rule.approvals,
        "stages": list(map(_stage_facts, rule.stages)),
        "self_approval": rule.self_approval,
        "require_note": rule.require_note,
        "in_slack": rule.in_slack,
        "per": digest(rule.per),
        "window": int(rule.window.total_seconds()),
        "fallback": rule.fallback,
        "message": digest(rule.message),
        "enabled": rule.enabled,
    }


def _stage_facts(stage: Stage) -> dict[str, object]:
    return {
        "manager": stage.manager,
        "reviewers": stage.reviewers_id,
        "approvals": stage.approvals,
        "escalate_after": int(stage.escalate_after.total_seconds()) if stage.escalate_after else None,
        "escalate_to": stage.escalate_to_id,
    }


@locks.policy()
def delete_server(server: Server, actor: User) -> None:
    """The admins' restrictions outlive it. Its other rules go, and each gets its audit row."""
    for rule in server.rules.all():
        if not rule.outlives_server:
            delete_rule(rule, actor)
    servers.delete_server(server, actor)


@locks.policy()
def delete_rule(rule: Rule, actor: User | None) -> None:
    record("rule.deleted", rule, actor)
    rule.delete()
    jobs.enqueue("review_open_calls")
