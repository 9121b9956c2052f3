import uuid

from django.db import models

from chatapp.accounts.models import User


class Run(models.Model):
    """What calls belong to: a chat's turn, or a call by hand. `calls.runs` has what each kind adds to the gate."""

    class Kind(models.TextChoices):
        CHAT = "chat"
        HAND = "hand"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)  # A turn's run has the turn's id.
    kind = models.CharField(max_length=10, choices=Kind)
    requester = models.ForeignKey(User, null=True, on_delete=models.SET_NULL, related_name="+")
    # The runs of one chat share their grants, and what `chat.*` says in a condition. This id outlives the chat.
    chat_id = models.UUIDField(null=True, db_index=True)
    is_open = models.BooleanField(default=True)  # Someone still waits for its calls.
