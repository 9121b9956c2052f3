"""Runs, and what they can wait for besides approvals."""

import json
import uuid
from datetime import datetime, timedelta
from typing import Any

from django.db import models
from django.utils import timezone

from chatapp.accounts.models import Token, User
from chatapp.lib.encryption import SecretField
from chatapp.servers.mcp.elicitation import Kind
from chatapp.servers.models import Server

LONGEST_WAIT = timedelta(hours=24)


class Run(models.Model):
    """What calls belong to: a chat's turn, a call by hand, or an agent's request. See `calls.runs`."""

    class Kind(models.TextChoices):
        CHAT = "chat"
        HAND = "hand"
        AGENT = "agent"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)  # A turn's run has the turn's id.
    kind = models.CharField(max_length=10, choices=Kind)
    requester = models.ForeignKey(User, null=True, on_delete=models.SET_NULL, related_name="+")
    # The runs of one chat share their grants, and what `chat.*` says in a condition. This id outlives the chat.
    chat_id = models.UUIDField(null=True, db_index=True)
    agent = models.ForeignKey(Token, null=True, on_delete=models.SET_NULL, related_name="+")  # until it is revoked
    is_open = models.BooleanField(default=True)  # Someone still waits for its calls.


class UnavailableServer(models.Model):
    """A server that a run goes without, or waits for its requester to sign in to."""

    run = models.ForeignKey(Run, on_delete=models.CASCADE, related_name="unavailable")
    server = models.ForeignKey(Server, null=True, on_delete=models.SET_NULL, related_name="+")
    reason = models.TextField(blank=True)
    is_waiting = models.BooleanField(default=False, db_index=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        db_table = "conversations_absence"
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["run", "server"], name="one_absence")]

    @property
    def expires_at(self) -> datetime:
        return self.created_at + LONGEST_WAIT


class Question(models.Model):
    """What a server asked a call's requester in one round. The last one is open while the call `needs_input`."""

    call = models.ForeignKey("Call", on_delete=models.CASCADE, related_name="questions")
    kind = models.CharField(max_length=10, choices=Kind)
    requests = models.TextField()  # as JSON text, which keeps the order of a form's fields
    state = SecretField(default=dict)  # {"value": the server's opaque state}
    answers = models.JSONField(null=True)  # for each request, its `action` and any `content`
    expires_at = models.DateTimeField()

    class Meta:
        db_table = "conversations_question"
        ordering = ["id"]

    @property
    def asked(self) -> dict[str, dict[str, Any]]:
        return dict(json.loads(self.requests))

    @property
    def is_held(self) -> bool:
        return self.kind == Kind.HELD
