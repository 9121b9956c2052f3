import uuid
from typing import Any

from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from chatapp import jobs
from chatapp.accounts.models import User
from chatapp.conversations.options import Options, OptionsField
from chatapp.providers.models import ChatModel
from chatapp.providers.reading import text_of
from chatapp.servers.models import Server


class ConversationQuerySet(models.QuerySet["Conversation"]):
    def visible_to(self, user: User) -> "ConversationQuerySet":
        return self.filter(owner=user).select_related("head", "model__provider")

    def shared_with(self, reader: User) -> "ConversationQuerySet":
        """Other people's, which this person may read and nothing more."""
        theirs = Conversation.objects.filter(shares__user=reader).order_by().values("pk")
        of_groups = Conversation.objects.filter(shares__group__user=reader).order_by().values("pk")
        return self.filter(pk__in=theirs.union(of_groups)).exclude(owner=reader).select_related("head", "owner")

    def unindexed(self) -> "ConversationQuerySet":
        return self.filter(unindexed_at__isnull=False)


class Conversation(models.Model):
    class Naming(models.TextChoices):
        """Where its title comes from. See `history.titles`."""

        OPENING = "opening"  # of the first message
        WANTED = "wanted"  # the same, until the model is asked
        ASKED = "asked"
        GIVEN = "given"  # by its owner

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    owner = models.ForeignKey(User, on_delete=models.CASCADE, related_name="conversations")
    title = models.CharField(max_length=200, blank=True)
    naming = models.CharField(max_length=10, choices=Naming, default=Naming.OPENING)
    is_pinned = models.BooleanField(default=False)
    is_archived = models.BooleanField(default=False)
    is_unseen = models.BooleanField(default=False)  # a turn has ended since its owner looked
    unindexed_at = models.DateTimeField(null=True, default=timezone.now)  # of a change that search has yet to read
    model = models.ForeignKey(ChatModel, null=True, blank=True, on_delete=models.SET_NULL, related_name="+")
    instructions = models.TextField(blank=True)
    options = OptionsField(default=Options, blank=True)
    servers = models.ManyToManyField(Server, blank=True, related_name="+")
    assistant = models.ForeignKey("Assistant", null=True, blank=True, on_delete=models.SET_NULL, related_name="+")
    tool_limits = models.JSONField(default=dict, blank=True)  # as its assistant had them when it began
    # The newest turn of the branch in view.
    head = models.ForeignKey("Turn", null=True, blank=True, on_delete=models.SET_NULL, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(default=timezone.now)

    objects = ConversationQuerySet.as_manager()

    class Meta:
        ordering = ["-updated_at"]
        indexes = [
            models.Index(fields=["owner", "-updated_at"]),
            models.Index(fields=["owner", "-updated_at"], condition=models.Q(is_pinned=True), name="pinned_chats"),
            models.Index(
                fields=["owner", "unindexed_at"], condition=models.Q(unindexed_at__isnull=False), name="unindexed_chats"
            ),
        ]

    def __str__(self) -> str:
        return self.title or _("New chat")

    def get_absolute_url(self) -> str:
        return reverse("chat", args=[self.pk])

    def allows(self, server: Server, tool: str) -> bool:
        """Its assistant can leave out tools that a server has switched on, and can add none."""
        names = self.tool_limits.get(str(server.pk))
        return server.allows(tool) and (names is None or tool in names)

    @property
    def state(self) -> str:
        return self.head.state if self.head and self.head.is_open else "idle"


class TurnQuerySet(models.QuerySet["Turn"]):
    def visible_to(self, user: User) -> "TurnQuerySet":
        return self.filter(conversation__owner=user).select_related("conversation__head")

    def whole(self) -> "TurnQuerySet":
        return self.select_related("model__provider").prefetch_related(
            "attachments", "responses__items", "responses__calls__report"
        )

    def leading_to(self, last: "Turn | None") -> list["Turn"]:
        """The branch that ends in this turn, oldest first."""
        if last is None:
            return []
        turns = {turn.pk: turn for turn in self.filter(conversation=last.conversation_id)}
        branch, turn = [], turns.get(last.pk)
        while turn:
            branch.append(turn)
            turn = turns.get(turn.parent_id) if turn.parent_id else None
        return branch[::-1]


class Turn(models.Model):
    """Everything from one user message to the final answer."""

    class State(models.TextChoices):
        RUNNING = "running"  # Sayso has work to do
        WAITING = "waiting"  # for a person; nothing but rows
        DONE = "done"
        STOPPED = "stopped"
        FAILED = "failed"

    OPEN = (State.RUNNING, State.WAITING)

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    conversation = models.ForeignKey(Conversation, on_delete=models.CASCADE, related_name="turns")
    # Turns only go with their conversation, and a cascade down this chain would recurse once per turn.
    parent = models.ForeignKey("self", null=True, on_delete=models.DO_NOTHING, related_name="children")
    depth = models.PositiveIntegerField(default=0)  # how many turns lead to it
    hidden_at = models.DateTimeField(null=True)  # when another branch last took its place; null while it is in view
    text = models.TextField()
    key = models.CharField(max_length=255, blank=True, db_index=True)  # its sender's: the same key is the same message
    model = models.ForeignKey(ChatModel, null=True, on_delete=models.SET_NULL, related_name="+")
    by_hand = models.BooleanField(default=False)  # it holds one call that its owner made, and asks no model
    state = models.CharField(max_length=10, choices=State, default=State.RUNNING, db_index=True)
    error_layer = models.CharField(max_length=10, blank=True)  # policy, tool or model
    error_message = models.TextField(blank=True)
    error_detail = models.TextField(blank=True)
    notices = models.JSONField(default=list)  # things the user should know that did not end the turn
    created_at = models.DateTimeField(default=timezone.now)

    objects = TurnQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["conversation", "depth"]),
            models.Index(fields=["conversation", "hidden_at", "depth"]),
        ]

    def __str__(self) -> str:
        return f"Turn {self.pk}"

    def save(self, *args: Any, **options: Any) -> None:
        if self._state.adding and self.parent:
            self.depth = self.parent.depth + 1
        super().save(*args, **options)

    @property
    def is_open(self) -> bool:
        return self.state in self.OPEN

    @property
    def awaits_sign_in(self) -> bool:
        return self.absences.filter(is_waiting=True).exists()

    @property
    def kept_responses(self) -> list["Response"]:
        """Without those that broke off and were asked for again."""
        responses = list(self.responses.all())
        return [each for each in responses if each.state != Response.State.BROKEN or each is responses[-1]]

    @property
    def is_cut_off(self) -> bool:
        return self.state == self.State.DONE and any(response.cut_short for response in self.responses.all())

    @property
    def can_retry(self) -> bool:
        """A turn that had its last word (see `Response.is_last`) is over."""
        return self.state == self.State.FAILED and not any(
            response.is_last and response.state == Response.State.COMPLETE for response in self.responses.all()
        )


class Response(models.Model):
    """One request to the model, and what came back. While it streams, this row is the claim on its turn."""

    class State(models.TextChoices):
        STREAMING = "streaming"
        COMPLETE = "complete"
        BROKEN = "broken"

    class Reuse(models.IntegerChoices):
        """How later requests may carry this response."""

        PLAIN = 0  # as plain messages and function calls, which any provider takes and none can run again
        ITEMS = 1  # by sending its items back
        CHAIN = 2  # as `previous_response_id`

    turn = models.ForeignKey(Turn, on_delete=models.CASCADE, related_name="responses")
    state = models.CharField(max_length=10, choices=State, default=State.STREAMING)
    remote_id = models.TextField(blank=True)
    # A hash of the provider, model and hosted tools. Items are only good for the set-up that produced them.
    setup = models.CharField(max_length=64)
    reuse = models.PositiveSmallIntegerField(choices=Reuse, default=Reuse.PLAIN)
    # The model was only asked to sum up, after an unknown outcome or the limit on calls.
    is_last = models.BooleanField(default=False)
    text = models.TextField(blank=True)  # a checkpoint while it streams, then all that its messages say
    # Until it is complete: the steps seen so far, each as its `item` and the length of the text that it came `after`.
    progress = models.JSONField(default=list)
    hosted_tools = models.JSONField(default=list)  # the names of those that it used
    cut_short = models.BooleanField(default=False)
    usage = models.JSONField(default=dict)
    started_at = models.DateTimeField(default=timezone.now)
    deadline = models.DateTimeField()
    job = models.CharField(max_length=32, default=jobs.current)  # that reads it
    finished_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(fields=["turn"], condition=models.Q(state="streaming"), name="one_stream_per_turn")
        ]

    def __str__(self) -> str:
        return f"Response {self.pk}"

    @staticmethod
    def block(pk: int, steps: int) -> str:
        """Names the text that follows this many steps, in frames and on the page."""
        return f"{pk}-{steps}" if steps else str(pk)


class Item(models.Model):
    """One entry of a response's output, as the provider sent it, less our secrets."""

    response = models.ForeignKey(Response, on_delete=models.CASCADE, related_name="items")
    data = models.JSONField()

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"Item {self.pk}"

    @property
    def text(self) -> str:
        return text_of(self.data)
