from django.db import models
from django.utils import timezone

from chatapp.accounts.models import User


class Comment(models.Model):
    """What someone wrote on a call while it waited. It is no vote, and no chat's model reads it."""

    call = models.ForeignKey("Call", on_delete=models.CASCADE, related_name="comments")
    user = models.ForeignKey(User, null=True, on_delete=models.SET_NULL, related_name="+", db_index=False)
    username = models.CharField(max_length=150)
    by_agent = models.BooleanField(default=False)  # The call's agent wrote it. `user` only owns that agent.
    text = models.TextField()
    is_question = models.BooleanField()  # It is from a reviewer, and not from the requester's side.
    is_answered = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]

    @property
    def is_open(self) -> bool:
        return self.is_question and not self.is_answered

    @property
    def author(self) -> str:
        """An agent's words never stand under its owner's name."""
        return str(self.call.agent_name) if self.by_agent else self.username
