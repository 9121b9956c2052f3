from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from chatapp import jobs
from chatapp.accounts.models import User
from chatapp.accounts.names import group_named
from chatapp.audit.actions import record
from chatapp.lib.digest import digest
from chatapp.lib.errors import Forbidden
from chatapp.policy.models import Rule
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
    rule.full_clean()


@transaction.atomic
def save_rule(rule: Rule, actor: User | None) -> None:
    check_rule(rule, actor)
    if not rule.pk and rule.owner and rule.owner.rules.count() >= MOST_PERSONAL_RULES:
        raise ValidationError(
            ngettext(
                "You have %(most_personal_rules)s rule, which is the limit. Delete one first.",
                "You have %(most_personal_rules)s rules, which is the limit. Delete one first.",
                MOST_PERSONAL_RULES,
            )
            % {"most_personal_rules": MOST_PERSONAL_RULES}
        )
    rule.version = 1 + (Rule.objects.filter(pk=rule.pk).values_list("version", flat=True).first() or 0)
    rule.save()
    record(
        "rule.saved",
        rule,
        actor,
        version=rule.version,
        server=rule.server_id,
        when=digest(rule.when),
        tool=digest(rule.tool),
        effect=rule.effect,
        reviewers=rule.reviewers_id,
        approvals=rule.approvals,
        self_approval=rule.self_approval,
        require_note=rule.require_note,
    )
    jobs.enqueue("review_open_calls")


@transaction.atomic
def delete_server(server: Server, actor: User) -> None:
    """With its rules, each of which gets its audit row."""
    for rule in server.rules.all():
        delete_rule(rule, actor)
    servers.delete_server(server, actor)


@transaction.atomic
def delete_rule(rule: Rule, actor: User) -> None:
    record("rule.deleted", rule, actor)
    rule.delete()
    jobs.enqueue("review_open_calls")
