from datetime import datetime

from django.db import models
from django.db.models.functions import Upper
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from chatapp.accounts.models import Token, User
from chatapp.accounts.owners import spoken_for_by
from chatapp.audit.keys import stamp
from chatapp.calls.models.calls import Call
from chatapp.calls.models.requirements import Requirement
from chatapp.servers.models import Tool


class Decision(models.Model):
    """One person's approve or deny, on one revision of a call's arguments."""

    class Discount(models.TextChoices):
        """Why an approval counts towards none of the call's requirements."""

        SHUT_OUT = "shut_out", gettext_lazy("their account was closed")
        LEFT_GROUP = "left_group", gettext_lazy("they left the group")
        NOT_MANAGER = "not_manager", gettext_lazy("the requester's manager has changed")
        TOO_EARLY = "too_early", gettext_lazy("an earlier stage has to approve first")
        NO_NOTE = "no_note", gettext_lazy("a rule needs a note with it")
        OWN_CALL = "own_call", gettext_lazy("the requester may not approve their own call")
        NOT_ASKED = "not_asked", gettext_lazy("they were not among those who may approve it")
        BEFORE_PREVIEW = "before_preview", gettext_lazy("they had not seen the preview of their edit")
        EARLIER_REVISION = "earlier_revision", gettext_lazy("it was for an earlier revision")

    call = models.ForeignKey(Call, on_delete=models.PROTECT, related_name="decisions")
    user = models.ForeignKey(User, null=True, on_delete=models.SET_NULL, related_name="+", db_index=False)
    username = models.CharField(max_length=150)
    revision = models.PositiveIntegerField()
    approve = models.BooleanField()
    reason = models.TextField(blank=True)
    # What the voter spoke as: the reviewer groups that the call then needed, and whether for its requester.
    group_ids = models.JSONField(default=list)
    membership_ids = models.JSONField(default=list)  # see `votes.memberships_of`
    as_requester = models.BooleanField(default=False)
    as_manager = models.BooleanField(default=False)
    # As the gate last found it, while the call was unsent and this was its revision.
    discount = models.CharField(max_length=20, choices=Discount, blank=True)
    arguments_json = models.TextField()  # what they voted on
    is_edit = models.BooleanField(default=False)  # they made this revision
    # The API token that cast it, if one did. No foreign key: the record outlives the token.
    token_id = models.BigIntegerField(null=True)
    token_name = models.CharField(max_length=60, blank=True)
    via = models.CharField(max_length=20, blank=True)  # "slack", if it was not made in Sayso itself
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]
        indexes = [models.Index(fields=["user", "created_at"]), models.Index(Upper("username"), name="votes_by_name")]

    def __str__(self) -> str:
        if self.is_only_edit:
            words = _("%(name)s edited the call")
        elif self.is_edit:
            words = _("%(name)s edited and approved")
        else:
            words = _("%(name)s approved") if self.approve else _("%(name)s denied")
        return words % {"name": self.username}

    @property
    def is_only_edit(self) -> bool:
        """Its editor is asked again: when the call is back at their stage, or once they can see its new preview."""
        return self.is_edit and self.discount in (self.Discount.TOO_EARLY, self.Discount.BEFORE_PREVIEW)

    @property
    def why_not_counted(self) -> str:
        """A `Discount`, or "" if it counted. A denial always does."""
        if self.approve and self.revision != self.call.revision:
            return self.Discount.EARLIER_REVISION.value
        return self.discount

    @property
    def why_not_counted_words(self) -> str:
        call = self.call
        if self.why_not_counted == self.Discount.EARLIER_REVISION and not (call.is_edited or call.was_restored):
            return _("the preview has changed since")
        return str(dict(self.Discount.choices).get(self.why_not_counted, self.why_not_counted))

    @property
    def facts(self) -> dict[str, object]:
        """For receipts and exports."""
        return {
            "decision": "approve" if self.approve else "deny",
            "revision": self.revision,
            "counted": not self.why_not_counted,
            "not_counted_because": self.why_not_counted or None,
            "edited": self.is_edit,
            "token": None if self.token_id is None else {"id": self.token_id, "name": self.token_name},
            "via": self.via or None,
            "reason": self.reason,
            "at": stamp(self.created_at),
        }


class GrantQuerySet(models.QuerySet["Grant"]):
    def for_calls_of(self, account_ids: list[int]) -> "GrantQuerySet":
        return self.filter(models.Q(user__in=account_ids, agent=None) | models.Q(agent__user__in=account_ids))

    def managed_by(self, user: User) -> "GrantQuerySet":
        """Every owner of a service account sees, and can revoke, what any of them has granted to its agents."""
        return self.for_calls_of(spoken_for_by(user)).select_related("tool__server", "agent__user", "user")


class Grant(models.Model):
    """An approval of later calls of one tool, whatever the arguments. `user` gave it, and speaks for the requester."""

    class Scope(models.TextChoices):
        CHAT = "chat"
        ALWAYS = "always"

    user = models.ForeignKey(User, on_delete=models.CASCADE, related_name="grants")
    tool = models.ForeignKey(Tool, on_delete=models.CASCADE, related_name="+")
    chat_id = models.UUIDField(null=True)  # `Run.chat_id`, unless it is for every chat
    # With an agent, it covers that agent's calls alone. Without one, it covers no agent's.
    agent = models.ForeignKey(Token, null=True, on_delete=models.CASCADE, related_name="+")
    destination = models.CharField(max_length=64)
    # When it was given under each `Requirement.rule_key`. Any other rule asks again, and so does any earlier call.
    rule_keys = models.JSONField(default=dict)
    created_at = models.DateTimeField(default=timezone.now)

    objects = GrantQuerySet.as_manager()

    class Meta:
        ordering = ["-id"]

    @property
    def requester(self) -> User:
        return self.agent.user if self.agent else self.user

    @property
    def scope(self) -> str:
        if self.agent_id:
            return "for this agent"
        return "for this chat" if self.chat_id else "for every chat"

    def covers(self, need: Requirement) -> bool:
        given = self.rule_keys.get(need.rule_key)
        return need.is_grantable and given is not None and datetime.fromisoformat(given) < need.call.created_at
