import uuid
from collections.abc import Container
from typing import Any

from django.contrib.auth.models import Group
from django.db import models
from django.utils.translation import gettext as _

from chatapp.accounts.models import User
from chatapp.accounts.owners import speaks_for
from chatapp.lib.prepared import Remembered


class Requirement(models.Model):
    """Whose say-so a call needs, as the rules stood when it last passed the gate. All must be met."""

    CONFIRMATION = "confirmation"  # the `rule_key` of the one that `Call.confirm_after` adds
    MANAGER = "the requester's manager"

    call = models.ForeignKey("Call", on_delete=models.CASCADE, related_name="requirements")
    rule_key = models.CharField(max_length=40, blank=True)  # `Rule.key`; empty when no rule matched
    rule_name = models.CharField(max_length=100, blank=True)
    when = models.TextField(blank=True)
    # The name, not the key, says that a group is asked: a deleted group must not fall to the requester.
    group = models.ForeignKey(Group, null=True, on_delete=models.SET_NULL, related_name="+")
    group_name = models.CharField(max_length=150, blank=True)
    approvals = models.PositiveSmallIntegerField(default=1)
    self_approval = models.BooleanField(default=False)
    require_note = models.BooleanField(default=False)
    voters = models.ManyToManyField(User, related_name="+")  # whose approval counts towards it
    received = models.PositiveSmallIntegerField(default=0)  # their number, or one for a grant
    # What its rule counted, this call included: "per", "window" in seconds, "count", and "amounts" by argument.
    totals = models.JSONField(default=dict, blank=True)
    # Off once its call is over, so that a group's queue is found without reading its past or other groups' calls.
    is_open = models.BooleanField(default=True, editable=False)
    in_slack = models.BooleanField(default=True)

    # A rule with stages has a requirement for each. The names say what the path is, and the foreign keys who is asked
    # now: they are empty until the stage is reached or escalates, so that no query shows anyone the call too early.
    stage = models.PositiveSmallIntegerField(default=0)  # from 1, or 0 in a rule without stages
    revision = models.PositiveIntegerField(default=0)  # of the call, for which the times below hold
    asks_manager = models.BooleanField(default=False)  # Its `group_name` is then `MANAGER`.
    manager = models.ForeignKey(User, null=True, on_delete=models.SET_NULL, related_name="+", db_index=False)
    manager_name = models.CharField(max_length=150, blank=True)
    added_group = models.ForeignKey(Group, null=True, on_delete=models.SET_NULL, related_name="+", db_index=False)
    added_name = models.CharField(max_length=150, blank=True)  # the stage's `escalate_to`
    reached_at = models.DateTimeField(null=True)
    escalates_at = models.DateTimeField(null=True)  # only while that is still to come
    escalated_at = models.DateTimeField(null=True)
    approvers = models.JSONField(default=list)  # the names of its `voters`, for the record
    is_stuck = models.BooleanField(default=False)  # It waits, and has too few people.

    class Meta:
        db_table = "conversations_requirement"
        ordering = ["id"]
        indexes = [
            models.Index(fields=["group"], condition=models.Q(is_open=True), name="open_requirements"),
            models.Index(fields=["call"], condition=models.Q(is_stuck=True), name="stuck_stages"),
            *(
                models.Index(fields=[name], condition=models.Q(**{f"{name}__isnull": False}), name=f"stage_{name}")
                for name in ("manager", "added_group", "escalates_at")
            ),
        ]

    @property
    def is_met(self) -> bool:
        return self.received >= self.approvals

    @property
    def is_grantable(self) -> bool:
        return not self.group_name and not self.require_note

    @property
    def place(self) -> tuple[str, int, int]:
        """Equal for the same stage of the same rule, in any of the rule's versions, on one revision of the call."""
        return self.rule_key.partition(".")[0], self.stage, self.revision

    @property
    def is_reached(self) -> bool:
        return not self.stage or self.reached_at is not None

    @property
    def group_ids(self) -> list[int]:
        """The groups that are asked now."""
        return [pk for pk in (self.group_id, self.added_group_id) if pk]

    @property
    def whom(self) -> str:
        """The names of those who are asked. Empty for the requester."""
        own = self.manager_name if self.asks_manager else self.group_name
        return _(" or ").join(filter(None, [own, self.added_name if self.escalated_at else ""])) or self.group_name

    @property
    def stage_facts(self) -> dict[str, Any] | None:
        """For receipts and the API."""
        if not self.stage:
            return None
        return {
            "number": self.stage,
            "asks_manager": self.asks_manager,
            "manager": self.manager_name or None,
            "escalate_to": self.added_name or None,
            "reached_at": self.reached_at,
            "escalated_at": self.escalated_at,
            "approved_by": self.approvers,
        }

    def admits(self, user: User, group_ids: Container[int | None], requester: User | None) -> bool:
        """Whether this person may vote on it. `calls.review.queue` asks the database the same."""
        if not user.is_decider:
            return False
        if not self.group_name:
            return speaks_for(user, requester)
        is_asked = user.pk == self.manager_id or any(pk in group_ids for pk in self.group_ids)
        return is_asked and (self.self_approval or not speaks_for(user, requester))


def ways_to_ask(user: User) -> list[models.Q]:
    """The requirements that ask this person as a reviewer. Each of these, by itself, is read from an index."""
    return [models.Q(group__user=user), models.Q(added_group__user=user), models.Q(manager=user)]


def asking(user: User) -> models.Q:
    """Any of those, among one call's requirements. Joined, the two groups' members would multiply."""
    groups = User.groups.through.objects.filter(user=user).values("group")
    return models.Q(group__in=groups) | models.Q(added_group__in=groups) | models.Q(manager=user)


def sent_back_from(user: User) -> models.Q:
    """A later stage that would ask this person again: they voted or edited, and the call then went back."""
    names = User.groups.through.objects.filter(user=user).values("group__name")
    would_ask = (
        models.Q(asks_manager=False, group_name__in=names)
        | models.Q(added_name__in=names)
        | models.Q(asks_manager=True, call__requester__manager=user)
    )
    return would_ask & models.Q(stage__gt=1, reached_at=None, call__decisions__user=user)


HAS_REVIEWERS = models.Q(group__isnull=False) | models.Q(stage__gt=0)


@Remembered
def voters_of(pk: uuid.UUID) -> models.QuerySet[Any, tuple[int, int]]:
    return Requirement.voters.through.objects.filter(requirement__call=pk).values_list("requirement", "user")
