from django.db import transaction

from chatapp import jobs
from chatapp.accounts.models import User
from chatapp.audit.actions import record
from chatapp.lib.digest import digest
from chatapp.policy.models import Rule


@transaction.atomic
def save_rule(rule: Rule, actor: User | None) -> None:
    rule.full_clean()
    rule.save()
    record(
        "rule.saved",
        rule,
        actor,
        server=rule.server_id,
        tool=digest(rule.tool),
        effect=rule.effect,
        reviewers=rule.reviewers_id,
        approvals=rule.approvals,
        self_approval=rule.self_approval,
    )
    jobs.enqueue("review_open_calls")


@transaction.atomic
def delete_rule(rule: Rule, actor: User) -> None:
    record("rule.deleted", rule, actor)
    rule.delete()
    jobs.enqueue("review_open_calls")
