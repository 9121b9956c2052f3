from datetime import timedelta

from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from chatapp.accounts.models import User
from chatapp.servers.models import Server

DEFAULT_EXPIRY = timedelta(hours=24)


class RuleQuerySet(models.QuerySet["Rule"]):
    def visible_to(self, user: User) -> "RuleQuerySet":
        if user.is_admin:
            return self.all()
        return self.filter(models.Q(server=None) | models.Q(server__in=Server.objects.usable_by(user)))


class Rule(models.Model):
    """Says allow, ask or deny for the calls that match it."""

    class Effect(models.TextChoices):
        ALLOW = "allow"
        ASK = "ask"
        DENY = "deny"

    name = models.CharField(max_length=100, unique=True)
    server = models.ForeignKey(Server, null=True, blank=True, on_delete=models.CASCADE, related_name="rules")
    tool = models.CharField(max_length=200, default="*")
    effect = models.CharField(max_length=10, choices=Effect, default=Effect.ASK)
    # Without its group the rule would fall to the requester, so the group cannot be deleted.
    reviewers = models.ForeignKey(Group, null=True, blank=True, on_delete=models.PROTECT)
    approvals = models.PositiveSmallIntegerField(default=1, validators=[MinValueValidator(1), MaxValueValidator(10)])
    self_approval = models.BooleanField(default=False)
    expires = models.DurationField(
        default=DEFAULT_EXPIRY,
        validators=[
            MinValueValidator(timedelta(seconds=1), "Give at least a second."),
            MaxValueValidator(timedelta(days=30), "Give at most 30 days."),
        ],
    )

    objects = RuleQuerySet.as_manager()

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def clean(self) -> None:
        if self.effect == self.Effect.ALLOW and not self.server_id:
            raise ValidationError({"server": "An allow rule needs a server, or it would cover any that people add."})
        if self.effect != self.Effect.ASK and self.reviewers_id:
            raise ValidationError({"reviewers": "Only a rule that asks has reviewers."})
        if not self.reviewers_id and (self.approvals or 1) > 1:
            raise ValidationError({"approvals": "More than one approval needs a group of reviewers."})
