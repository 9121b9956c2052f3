import json
import uuid
from typing import Any

from django.contrib.auth.models import Group
from django.db import models
from django.urls import reverse
from django.utils import timezone

from chatapp.accounts.models import User
from chatapp.conversations.models.chats import Item, Response, Turn
from chatapp.lib.text import humanize
from chatapp.servers.models import Server


class CallQuerySet(models.QuerySet["Call"]):
    def visible_to(self, user: User) -> "CallQuerySet":
        """One's own calls, and those that one's groups review. Being an admin adds nothing."""
        reviewed = Requirement.objects.filter(group__user=user).values("call")
        return self.filter(models.Q(requester=user) | models.Q(pk__in=reviewed))

    def unsent(self) -> "CallQuerySet":
        return self.filter(state__in=Call.UNSENT)


class Call(models.Model):
    """One tool call, hosted or direct. It is evidence, so it outlives its chat, its server and its requester."""

    class State(models.TextChoices):
        PENDING = "pending"
        APPROVED = "approved"
        RUNNING = "running"
        SUCCEEDED = "succeeded"
        FAILED = "failed"
        UNKNOWN = "unknown"
        DENIED = "denied"
        BLOCKED = "blocked"
        EXPIRED = "expired"
        CANCELLED = "cancelled"

    UNSENT = (State.PENDING, State.APPROVED)
    OPEN = (*UNSENT, State.RUNNING)

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    turn = models.ForeignKey(Turn, null=True, on_delete=models.SET_NULL, related_name="calls")
    response = models.ForeignKey(Response, null=True, on_delete=models.SET_NULL, related_name="calls")
    # For a hosted call, the response whose request carried the approval.
    sent_in = models.ForeignKey(Response, null=True, on_delete=models.SET_NULL, related_name="sent_calls")
    # The item in which the model asked, and for a hosted call the `mcp_call` item with which the provider reported.
    item = models.OneToOneField(Item, null=True, on_delete=models.SET_NULL, related_name="+")
    report = models.OneToOneField(Item, null=True, on_delete=models.SET_NULL, related_name="+")

    requester = models.ForeignKey(User, null=True, on_delete=models.SET_NULL, related_name="calls")
    requester_name = models.CharField(max_length=150)
    server = models.ForeignKey(Server, null=True, on_delete=models.SET_NULL, related_name="+")
    server_label = models.TextField()
    destination = models.CharField(max_length=64, blank=True)  # `Server.destination` when it was proposed
    hosted = models.BooleanField(default=False)
    tool = models.TextField()
    # Text, because a JSON column may reorder keys and rewrite numbers.
    arguments_json = models.TextField(default="{}")
    revision = models.PositiveIntegerField(default=1)
    fingerprint = models.CharField(max_length=64, blank=True, db_index=True)  # equal for identical calls

    state = models.CharField(max_length=10, choices=State, db_index=True)
    note = models.TextField(blank=True)  # why it is in this state, in our words
    reason = models.TextField(blank=True)  # a person's words on denying or settling it
    result = models.TextField(blank=True)  # the server's words
    settled = models.BooleanField(default=False)  # a person, not the server, said how it ended

    created_at = models.DateTimeField(default=timezone.now)
    position = models.PositiveIntegerField(default=0)  # in its turn
    expires_at = models.DateTimeField(null=True)
    started_at = models.DateTimeField(null=True)
    deadline = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    objects = CallQuerySet.as_manager()

    class Meta:
        ordering = ["created_at", "position"]

    def __str__(self) -> str:
        return f"{self.server_label}/{self.tool}"

    def get_absolute_url(self) -> str:
        return reverse("call", args=[self.pk])

    @property
    def arguments(self) -> dict[str, Any]:
        return dict(json.loads(self.arguments_json))

    @property
    def title(self) -> str:
        return humanize(self.tool)

    @property
    def failure_layer(self) -> str:
        if self.state in (self.State.BLOCKED, self.State.DENIED, self.State.EXPIRED):
            return "policy"
        if self.state in (self.State.FAILED, self.State.UNKNOWN):
            return "tool" if self.started_at else "model"  # never sent: the model's request made no sense
        return ""


class Requirement(models.Model):
    """Whose say-so a call needs, as the rules stood when it last passed the gate. All must be met."""

    call = models.ForeignKey(Call, on_delete=models.CASCADE, related_name="requirements")
    rule_name = models.CharField(max_length=100, blank=True)
    # The name, not the key, says that a group is asked: a deleted group must not fall to the requester.
    group = models.ForeignKey(Group, null=True, on_delete=models.SET_NULL, related_name="+")
    group_name = models.CharField(max_length=150, blank=True)
    approvals = models.PositiveSmallIntegerField(default=1)
    self_approval = models.BooleanField(default=False)
    received = models.PositiveSmallIntegerField(default=0)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.rule_name or "The requester's say-so"

    @property
    def is_met(self) -> bool:
        return self.received >= self.approvals

    def admits(self, user: User, requester_id: int | None) -> bool:
        """Whether this person's vote counts. `approvals.queue` asks the database the same."""
        if not user.is_active:
            return False
        if not self.group_name:
            return user.pk == requester_id
        is_member = any(group.pk == self.group_id for group in user.groups.all())
        return is_member and (self.self_approval or user.pk != requester_id)
