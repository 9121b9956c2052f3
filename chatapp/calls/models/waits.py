"""What a run can wait for, besides approvals."""

import json
from datetime import datetime, timedelta
from typing import Any

from django.db import models
from django.utils import timezone

from chatapp.calls.models.calls import Call
from chatapp.calls.models.runs import Run
from chatapp.lib.encryption import SecretField
from chatapp.servers.mcp.elicitation import Kind
from chatapp.servers.models import Server

LONGEST_WAIT = timedelta(hours=24)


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

    call = models.ForeignKey(Call, on_delete=models.CASCADE, related_name="questions")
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
