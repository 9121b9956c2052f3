from django.db import models
from django.utils import timezone

from chatapp.accounts.models import User
from chatapp.conversations.models import Call


class Decision(models.Model):
    """One person's approve or deny, on one revision of a call's arguments."""

    call = models.ForeignKey(Call, on_delete=models.PROTECT, related_name="decisions")
    user = models.ForeignKey(User, null=True, on_delete=models.SET_NULL, related_name="+")
    username = models.CharField(max_length=150)
    revision = models.PositiveIntegerField()
    approve = models.BooleanField()
    reason = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["call", "user", "revision"], name="one_vote_each")]

    def __str__(self) -> str:
        return f"{self.username} {'approved' if self.approve else 'denied'}"
