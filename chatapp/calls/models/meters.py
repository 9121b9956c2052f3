"""Running totals. They hold nothing that the calls do not."""

from django.db import models

from chatapp.accounts.models import User
from chatapp.policy.totals import Scope


class Meter(models.Model):
    """Adds up, for the rules of one scope, the finished calls of one tool that were sent from `since` on."""

    per = models.CharField(max_length=200)
    window = models.DurationField()
    endpoint = models.CharField(max_length=64)
    tool = models.TextField()
    requester = models.ForeignKey(User, null=True, on_delete=models.CASCADE, related_name="+")  # None for everyone's
    since = models.DateTimeField()

    class Meta:
        indexes = [models.Index(fields=["endpoint", "tool", "requester"], name="meters_by_tool")]

    @property
    def scope(self) -> Scope:
        return Scope(self.per, self.window)


class Subtotal(models.Model):
    """Of a meter's calls with one key. Each of the two is a `policy.totals.Sums`."""

    meter = models.ForeignKey(Meter, on_delete=models.CASCADE, related_name="+", db_index=False)
    key = models.CharField(max_length=64)  # its hash
    whole = models.TextField()
    declared = models.TextField()  # without the names that the tool does not declare

    class Meta:
        constraints = [models.UniqueConstraint(fields=["meter", "key"], name="one_subtotal_for_a_key")]
