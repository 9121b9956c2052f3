from datetime import datetime

from django.db import models
from django.db.models.functions import Upper
from django.utils import timezone
from django.utils.translation import gettext as _

from chatapp.accounts.models import User
from chatapp.conversations.models import Call, Conversation, Requirement
from chatapp.servers.models import Tool


class Decision(models.Model):
    """One person's approve or deny, on one revision of a call's arguments."""

    call = models.ForeignKey(Call, on_delete=models.PROTECT, related_name="decisions")
    user = models.ForeignKey(User, null=True, on_delete=models.SET_NULL, related_name="+", db_index=False)
    username = models.CharField(max_length=150)
    revision = models.PositiveIntegerField()
    approve = models.BooleanField()
    reason = models.TextField(blank=True)
    # What the voter spoke as: the reviewer groups that the call then needed, and whether for themselves.
    group_ids = models.JSONField(default=list)
    as_requester = models.BooleanField(default=False)
    arguments_json = models.TextField()  # what they voted on
    is_edit = models.BooleanField(default=False)  # they made this revision
    # The API token that cast it, if one did. No foreign key: the record outlives the token.
    token_id = models.BigIntegerField(null=True)
    token_name = models.CharField(max_length=60, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]
        indexes = [models.Index(fields=["user", "created_at"]), models.Index(Upper("username"), name="votes_by_name")]

    def __str__(self) -> str:
        if self.is_edit:
            words = _("%(name)s edited and approved")
        else:
            words = _("%(name)s approved") if self.approve else _("%(name)s denied")
        return words % {"name": self.username}

    @property
    def token(self) -> dict[str, object] | None:
        return None if self.token_id is None else {"id": self.token_id, "name": self.token_name}

    def counts_for(self, need: Requirement) -> bool:
        """The voter must be eligible now, and must have been when they voted."""
        was_eligible = need.group_id in self.group_ids if need.group_name else self.as_requester
        is_eligible = self.user is not None and need.admits(self.user, need.call.requester_id)
        return was_eligible and is_eligible and bool(self.reason or not need.require_note)


class Grant(models.Model):
    """A requester's approval of their own later calls of one tool, whatever the arguments."""

    class Scope(models.TextChoices):
        CHAT = "chat"
        ALWAYS = "always"

    user = models.ForeignKey(User, on_delete=models.CASCADE, related_name="grants")
    tool = models.ForeignKey(Tool, on_delete=models.CASCADE, related_name="+")
    conversation = models.ForeignKey(Conversation, null=True, on_delete=models.CASCADE, related_name="+")
    destination = models.CharField(max_length=64)
    # When it was given under each `Requirement.rule_key`. Any other rule asks again, and so does any earlier call.
    rule_keys = models.JSONField(default=dict)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"{self.tool} {self.scope}"

    @property
    def scope(self) -> str:
        return "for this chat" if self.conversation_id else "for every chat"

    def covers(self, need: Requirement) -> bool:
        given = self.rule_keys.get(need.rule_key)
        return need.is_grantable and given is not None and datetime.fromisoformat(given) < need.call.created_at
