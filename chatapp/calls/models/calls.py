import json
import uuid
from collections import defaultdict
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext

from chatapp.accounts.models import User
from chatapp.calls.models import seals
from chatapp.calls.models.comments import Comment
from chatapp.calls.models.previews import Preview
from chatapp.calls.models.queries import CallQuerySet, opening, reviewed_by
from chatapp.calls.models.requirements import Requirement, voters_of
from chatapp.calls.models.runs import Question, Run
from chatapp.files.models import StoredFile
from chatapp.lib import locks
from chatapp.lib.digest import digest
from chatapp.lib.prepared import Prepared, Remembered
from chatapp.lib.related import related
from chatapp.servers import titles
from chatapp.servers.models import DeclaredPreview, Server, Tool
from chatapp.servers.schemas.arguments import canonical

GRACE = timedelta(seconds=30)  # lets the sender report its own timeout before the sweep does
_WAS_SENT = models.Q(started_at__isnull=False)


class Call(models.Model):
    """One tool call, hosted or direct. It is evidence, so it outlives its chat, its server and its requester."""

    class State(models.TextChoices):
        PENDING = "pending"
        APPROVED = "approved"
        RUNNING = "running"
        NEEDS_INPUT = "needs_input"
        SUCCEEDED = "succeeded"
        FAILED = "failed"
        UNKNOWN = "unknown"
        DENIED = "denied"
        BLOCKED = "blocked"
        EXPIRED = "expired"
        CANCELLED = "cancelled"

    UNSENT = (State.PENDING, State.APPROVED)
    OPEN = (*UNSENT, State.RUNNING, State.NEEDS_INPUT)

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    run = models.ForeignKey(Run, on_delete=models.PROTECT, related_name="calls")
    requester = models.ForeignKey(User, null=True, on_delete=models.SET_NULL, related_name="calls", db_index=False)
    requester_name = models.CharField(max_length=150)
    server = models.ForeignKey(Server, null=True, on_delete=models.SET_NULL, related_name="+")
    server_label = models.TextField()
    # As they were when it was proposed: `Server.name_in_rules`, `.endpoint` and `.destination`, and `Tool.pin`.
    server_name = models.TextField(blank=True)
    endpoint = models.CharField(max_length=64, blank=True)
    destination = models.CharField(max_length=64, blank=True)
    definition = models.CharField(max_length=64, blank=True)
    hosted = models.BooleanField(default=False)
    was_hosted = models.BooleanField(default=False)  # it was proposed as hosted, and an upgrade made it direct
    by_hand = models.BooleanField(default=False)  # its requester made it, and no model proposed it
    # The agent that made it, if one did. No foreign key: the record outlives the token.
    agent_id = models.BigIntegerField(null=True)
    agent_name = models.CharField(max_length=60, blank=True)
    tool = models.TextField()
    tool_title = models.TextField(blank=True)  # `Tool.accepted_title`, when it was proposed
    # Text, because a JSON column may reorder keys and rewrite numbers.
    arguments_json = models.TextField(default="{}")
    proposed_json = models.TextField(blank=True)  # the model's arguments, once a person has edited them
    revision = models.PositiveIntegerField(default=1)
    fingerprint = models.CharField(max_length=64, blank=True)  # equal for identical calls

    state = models.CharField(max_length=12, choices=State)
    note = models.TextField(blank=True)  # why it is in this state, in our words
    # What the gate last went by. "rules": the id, name, version, effect, condition and any message of each.
    # "grant": its id, if any. "unasked": true if the provider ran it without the gate.
    # "undeclared": see `servers.schemas.undeclared.Marks`.
    basis = models.JSONField(default=dict)
    reason = models.TextField(blank=True)  # a person's words on denying or settling it
    result = models.TextField(blank=True)  # the server's words, as the model gets them
    # The same for a page, unless it is plain text: see `sending.results`.
    parts = models.JSONField(default=list)
    progress = models.JSONField(default=dict)  # while it runs: the server's last "percent" and "message"
    settled = models.BooleanField(default=False)  # a person, not the server, said how it ended
    late_answer = models.CharField(max_length=12, blank=True)  # the state that its sender reported after that
    cancel_asked = models.BooleanField(default=False)  # its requester pressed Cancel while it ran
    moved_by_requester = models.BooleanField(default=False)  # its requester put it in its present state
    delay_note = models.TextField(blank=True)  # why it last could not be sent
    session_was_lost = models.BooleanField(default=False)  # the one in which earlier calls went to its server
    has_previews = models.BooleanField(default=False)  # which spares most calls a query
    has_comments = models.BooleanField(default=False)  # likewise
    # The ids of the turns that its requester shows its reviewers. Their words stay in the chat, and go with it.
    story_turns = models.JSONField(default=list)

    created_at = models.DateTimeField(default=timezone.now)
    position = models.PositiveIntegerField(default=0)  # in its run
    expires_at = models.DateTimeField(null=True)
    approved_at = models.DateTimeField(null=True)
    delayed_at = models.DateTimeField(null=True)  # when it first could not be sent
    retry_at = models.DateTimeField(null=True)  # set only while it waits to be tried again
    started_at = models.DateTimeField(null=True)
    attempts = models.PositiveSmallIntegerField(default=0)  # more than one only for a tool that is safe to repeat
    deadline = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)
    restored_at = models.DateTimeField(null=True)  # it was open in a backup, and came back with a restore
    confirm_after = models.DateTimeField(null=True)  # one approval must be from after this, when doubt arose

    objects = CallQuerySet.as_manager()

    class Meta:
        db_table = "conversations_call"
        ordering = ["created_at", "position"]
        indexes = [
            # Each list of calls is a walk along one of these, which ends when its page is full.
            models.Index(fields=ordering),
            models.Index(fields=ordering, condition=~models.Q(state="pending"), name="calls_past_waiting"),
            models.Index(fields=["state", *ordering]),
            models.Index(fields=["requester", *ordering]),
            models.Index(fields=["requester", "state", *ordering]),
            models.Index(opening("server_label"), *ordering, name="calls_by_server"),
            models.Index(opening("tool"), *ordering, name="calls_by_tool"),
            models.Index(opening("requester_name"), *ordering, name="calls_by_name"),
            models.Index(fields=["requester", "started_at"]),
            models.Index(fields=["endpoint", "tool", "started_at"], condition=_WAS_SENT, name="sent_calls"),
            models.Index(
                fields=["requester", "endpoint", "tool", "started_at"], condition=_WAS_SENT, name="sent_by_requester"
            ),
            models.Index(fields=["state", "expires_at"]),
            models.Index(
                fields=["requester", "server", "created_at"], condition=models.Q(by_hand=True), name="calls_by_hand"
            ),
            # An agent can make the same call every minute for years, and each one looks for its open twins.
            models.Index(fields=["fingerprint", "state"], name="identical_calls"),
            models.Index(
                fields=["fingerprint", "restored_at"],
                condition=models.Q(restored_at__isnull=False),
                name="restored_calls",
            ),
            models.Index(
                fields=["agent_id", "state"],
                condition=models.Q(agent_id__isnull=False),
                name="calls_by_agent",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.server_label}/{self.tool}"

    def get_absolute_url(self) -> str:
        return reverse("call", args=[self.pk])

    def audit_seals(self) -> dict[str, str]:
        """For each audit row about it. They are of what is stored, which this instance may lag behind."""
        locks.check_requester(self.requester_id)
        return seals.of(*_as_stored(self.pk))

    @property
    def origin(self) -> str:
        """A `Run.Kind`."""
        if self.agent_id:
            return Run.Kind.AGENT.value
        return Run.Kind.HAND.value if self.by_hand else Run.Kind.CHAT.value

    @property
    def owners_id(self) -> int | None:
        """The group that speaks for its requester, if that is a service account."""
        return self.requester.owners_id if self.requester else None

    @property
    def speaker_name(self) -> str:
        """The name of whoever speaks for its requester."""
        if not self.requester or not self.requester.is_service:
            return self.requester_name
        if self.requester.owners:
            return self.requester.owners.name
        return gettext("the owners of %(name)s") % {"name": self.requester.username}

    @property
    def is_unattended(self) -> bool:
        """A program made it, so whoever speaks for its requester does not have it in front of them."""
        return bool(self.agent_id or (self.requester and self.requester.is_service))

    @property
    def stored_requirements(self) -> list[Requirement]:
        """A call with prefetched ones must not go to the gate, which changes them."""
        return [] if self._state.adding else related(self, "requirements")

    @property
    def counted_voters(self) -> dict[int, set[int]]:
        """The ids of those whose approval counts, by that of each requirement."""
        voters = defaultdict(set)
        for need, voter in voters_of(self.pk) if related(self, "requirements") else []:
            voters[need].add(voter)
        return voters

    @property
    def is_past_first_stage(self) -> bool:
        return any(need.stage > 1 and need.is_reached for need in self.stored_requirements)

    @property
    def stored_comments(self) -> list[Comment]:
        """To show them, ask `comments.shown_to`."""
        return related(self, "comments") if self.has_comments else []

    @property
    def last_question(self) -> "Question | None":
        return next(reversed(related(self, "questions")), None)

    @property
    def declared_preview(self) -> DeclaredPreview | None:
        """As its server has it today."""
        return self.server.preview_of(self.tool) if self.server else None

    @property
    def preview(self) -> Preview | None:
        """Of its present revision. To show it, ask `previews.shown_to`."""
        return self.preview_at(self.revision)

    def preview_at(self, revision: int) -> Preview | None:
        if not self.has_previews:
            return None
        return next((each for each in related(self, "previews") if each.revision == revision), None)

    def find_tool(self) -> Tool | None:
        """Its tool as it is stored now. That of a past call may be gone."""
        return tool_named.first(self.server_id, self.tool) if self.server_id else None

    def next_deadline(self) -> datetime:
        seconds = self.server.seconds_per_call if self.server and not self.hosted else settings.CALL_TIMEOUT
        return timezone.now() + timedelta(seconds=seconds) + GRACE

    @property
    def arguments(self) -> dict[str, Any]:
        return dict(json.loads(self.arguments_json))

    @property
    def has_result(self) -> bool:
        """A settled call has one only if its answer came late. Until then, `result` holds what left it in doubt."""
        if self.settled and not self.late_answer:
            return False
        return bool(self.result)

    @property
    def rule_messages(self) -> list[str]:
        """What the rules that decided it have to say to its requester and the model."""
        return list(dict.fromkeys(rule["message"] for rule in self.basis.get("rules", []) if "message" in rule))

    @property
    def ran_unasked(self) -> bool:
        return "unasked" in self.basis

    @property
    def was_restored(self) -> bool:
        return self.restored_at is not None

    @property
    def waits_for_settling(self) -> bool:
        """A run's calls often belong together, so none is sent while it is not known whether another one ran."""
        return bool(_unknown_in(self.run_id))

    @property
    def has_fixed_arguments(self) -> bool:
        """The provider holds a hosted call's. A restored call's are the record of what may have run."""
        return self.hosted or self.was_restored

    @property
    def is_edited(self) -> bool:
        return bool(self.proposed_json)

    @property
    def proposed(self) -> dict[str, Any]:
        return dict(json.loads(self.proposed_json or self.arguments_json))

    def set_arguments(self, arguments: dict[str, Any]) -> None:
        self.arguments_json = json.dumps(arguments, ensure_ascii=False)
        self.fingerprint = self.fingerprint_of(arguments)

    def fingerprint_of(self, arguments: dict[str, Any]) -> str:
        return fingerprint(self.endpoint, self.tool, arguments)

    @property
    def approvers(self) -> list[str]:
        """Whose approval of its present arguments counts, or counted when it was sent."""
        votes = [vote for vote in self.decisions.all() if vote.approve and not vote.why_not_counted]
        return list(dict.fromkeys(vote.username for vote in votes))

    @property
    def title(self) -> str:
        return titles.with_name(self.tool, self.tool_title)

    @property
    def heading(self) -> str:
        return titles.heading(self.tool, self.tool_title)

    @property
    def failure_layer(self) -> str:
        if self.state in (self.State.BLOCKED, self.State.DENIED, self.State.EXPIRED):
            return "policy"
        if self.state in (self.State.FAILED, self.State.UNKNOWN):
            return "tool" if self.approved_at else "model"  # never judged: the model's request made no sense
        return ""


def fingerprint(endpoint: str, tool: str, arguments: dict[str, Any]) -> str:
    return digest(endpoint, tool, canonical(arguments))


class ResultFile(StoredFile):
    """A file in a call's result. It is evidence, as its call is, so it outlives the chat and the requester."""

    call = models.ForeignKey(Call, on_delete=models.CASCADE, related_name="attachments")


def find_visible(user: User, pk: uuid.UUID) -> Call | None:
    """As `visible_to`, for one call."""
    usual = None if user.is_service or user.is_auditor else _own_or_reviewed.first(user, pk)
    return usual or Call.objects.visible_to(user).filter(pk=pk).first()


@Prepared
def _own_or_reviewed(user: User, pk: uuid.UUID) -> models.QuerySet[Call]:
    return Call.objects.filter(models.Q(requester=user) | reviewed_by(user), pk=pk)


@Prepared
def for_the_gate(pk: uuid.UUID) -> models.QuerySet[Call]:
    """With the rows that every ruling reads."""
    return Call.objects.filter(pk=pk).select_related("server", "requester", "run")


@Remembered
def _unknown_in(run_id: uuid.UUID) -> models.QuerySet[Call, uuid.UUID]:
    return Call.objects.filter(run=run_id, state=Call.State.UNKNOWN).order_by().values_list("pk", flat=True)[:1]


@Remembered
def _as_stored(pk: uuid.UUID) -> models.QuerySet[Call]:
    return Call.objects.defer("result", "parts").filter(pk=pk)


@Remembered
def tool_named(server_id: int, name: str) -> models.QuerySet[Tool]:
    return Tool.objects.filter(server=server_id, name=name)
