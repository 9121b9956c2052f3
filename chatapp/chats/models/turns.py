from collections.abc import Iterable
from copy import copy
from typing import Any
from uuid import UUID, uuid4

from django.db import models
from django.utils import timezone

from chatapp import jobs
from chatapp.accounts.models import User
from chatapp.calls.models import Call, Run
from chatapp.calls.models.queries import CallQuerySet
from chatapp.chats.models.chats import Conversation
from chatapp.lib import rows
from chatapp.lib.prepared import Prepared
from chatapp.providers.models import ChatModel
from chatapp.providers.reading import text_of


class TurnQuerySet(models.QuerySet["Turn"]):
    def visible_to(self, user: User) -> "TurnQuerySet":
        return self.filter(conversation__owner=user).select_related("conversation__head")

    def whole(self) -> "TurnQuerySet":
        return self.select_related("model__provider").prefetch_related(*Turn.PARTS)

    def leading_to(self, last: "Turn | None") -> list["Turn"]:
        """The branch that ends in this turn, oldest first."""
        return branch_to(last.pk, self.filter(conversation=last.conversation_id)) if last else []


def branch_to(last_id: UUID | None, among: Iterable["Turn"]) -> list["Turn"]:
    turns: dict[UUID | None, Turn] = {turn.pk: turn for turn in among}
    branch, turn = [], turns.get(last_id)
    while turn:
        branch.append(turn)
        turn = turns.get(turn.parent_id)
    return branch[::-1]


def kept(responses: list["Response"]) -> list["Response"]:
    """One turn's, without those that broke off and were asked for again."""
    return [each for each in responses if each.state != Response.State.BROKEN or each is responses[-1]]


class Turn(models.Model):
    """Everything from one user message to the final answer."""

    class State(models.TextChoices):
        RUNNING = "running"  # Sayso has work to do
        WAITING = "waiting"  # for a person; nothing but rows
        DONE = "done"
        STOPPED = "stopped"
        FAILED = "failed"

    OPEN = (State.RUNNING, State.WAITING)
    PARTS = ("attachments", "responses__items", "responses__proposals")

    id = models.UUIDField(primary_key=True, default=uuid4)
    conversation = models.ForeignKey(Conversation, on_delete=models.CASCADE, related_name="turns")
    run = models.OneToOneField(Run, on_delete=models.PROTECT, related_name="turn")
    # Turns only go with their conversation, and a cascade down this chain would recurse once per turn.
    parent = models.ForeignKey("self", null=True, on_delete=models.DO_NOTHING, related_name="children")
    depth = models.PositiveIntegerField(default=0)  # how many turns lead to it
    hidden_at = models.DateTimeField(null=True)  # when another branch last took its place; null while it is in view
    text = models.TextField()
    key = models.CharField(max_length=255, blank=True, db_index=True)  # its sender's: the same key is the same message
    model = models.ForeignKey(ChatModel, null=True, on_delete=models.SET_NULL, related_name="+")
    # Release 0.1.0 stored each call by hand in a turn, which asks no model. No such turn is made any more.
    by_hand = models.BooleanField(default=False)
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

    def save(self, *args: Any, **options: Any) -> None:
        if self._state.adding:
            self._take_place()
        super().save(*args, **options)

    def insert(self) -> "Turn":
        """As `save`, for a new one."""
        self._take_place()
        return rows.insert(self)

    def _take_place(self) -> None:
        if self.parent:
            self.depth = self.parent.depth + 1
        if not self.run_id:
            chat = self.conversation
            run = Run(id=self.id, kind=Run.Kind.CHAT, requester_id=chat.owner_id, chat_id=chat.pk, is_open=self.is_open)
            self.run = rows.insert(run)

    @property
    def calls(self) -> CallQuerySet:
        return Call.objects.filter(run=self.run_id)

    @property
    def is_open(self) -> bool:
        return self.state in self.OPEN

    @property
    def kept_responses(self) -> list["Response"]:
        return kept(list(self.responses.all()))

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
    # The requests that joined a kept call, and so have no call of their own: that call's id, by the id of each item.
    joins = models.JSONField(default=dict)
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

    @property
    def calls(self) -> list[Call]:
        """Those that the model asked for in it. Each comes with its `proposal`."""
        return [proposal.call for proposal in self.proposals.all()]

    def call_joined_by(self, item: "Item") -> UUID | None:
        call_id = self.joins.get(str(item.pk))
        return UUID(call_id) if call_id else None

    @property
    def sent_calls(self) -> CallQuerySet:
        """The hosted calls whose approvals its request carried."""
        return Call.objects.filter(proposal__sent_in=self)


class Item(models.Model):
    """One entry of a response's output, as the provider sent it, less our secrets."""

    response = models.ForeignKey(Response, on_delete=models.CASCADE, related_name="items")
    data = models.JSONField()

    class Meta:
        ordering = ["id"]

    @property
    def text(self) -> str:
        return text_of(self.data)


class ProposalManager(models.Manager["Proposal"]):
    def get_queryset(self) -> models.QuerySet["Proposal"]:
        return super().get_queryset().select_related("call", "report")


class Proposal(models.Model):
    """A call's place in its chat. This row goes with the chat, and the call stays."""

    ASKING = "asking"  # Its server waits for its requester's answer or sign-in.

    call = models.OneToOneField(Call, primary_key=True, on_delete=models.CASCADE, related_name="proposal")
    response = models.ForeignKey(Response, on_delete=models.CASCADE, related_name="proposals")
    item = models.OneToOneField(Item, on_delete=models.CASCADE, related_name="+")  # in which the model asked
    # For a hosted call: the response whose request carried the approval, and the provider's `mcp_call` item about it.
    sent_in = models.ForeignKey(Response, null=True, on_delete=models.SET_NULL, related_name="+")
    report = models.OneToOneField(Item, null=True, on_delete=models.SET_NULL, related_name="+")
    is_kept = models.BooleanField(default=False)  # it went on waiting after its turn: see `chats.kept_calls`
    announced_state = models.CharField(max_length=12, blank=True)  # of a kept call: its last end, or `ASKING`

    objects = ProposalManager()

    class Meta:
        ordering = ["item_id"]


class ToldOutcome(models.Model):
    """How a kept call had ended when a message took that to the model.

    An unknown outcome can be settled, and its server can contradict that. A later message then tells of it again.
    """

    id = models.UUIDField(primary_key=True, default=uuid4)
    turn = models.ForeignKey(Turn, on_delete=models.CASCADE, related_name="+")
    call = models.ForeignKey(Call, on_delete=models.CASCADE, related_name="+")
    state = models.CharField(max_length=12)
    settled = models.BooleanField()
    late_answer = models.CharField(max_length=12, blank=True)  # only one that contradicts the settlement

    class Meta:
        ordering = ["call__created_at", "call__position"]
        constraints = [models.UniqueConstraint(fields=["turn", "call"], name="one_outcome_per_message")]

    @classmethod
    def of(cls, call: Call) -> "ToldOutcome":
        """As it stands now. It has no turn yet."""
        late_answer = "" if call.late_answer == call.state else call.late_answer
        return cls(call=call, state=call.state, settled=call.settled, late_answer=late_answer)

    @property
    def key(self) -> tuple[UUID, str, str]:
        """Equal for outcomes that tell the model the same."""
        return self.call_id, self.state, self.late_answer

    @property
    def call_as_told(self) -> Call:
        """A copy that is not to be saved. All else that its answer is made of stays as it is once a call has ended."""
        call = copy(self.call)
        call.state, call.settled, call.late_answer = self.state, self.settled, self.late_answer
        return call


@Prepared
def turns_of(chat_id: UUID) -> models.QuerySet[Turn]:
    return Turn.objects.filter(conversation=chat_id)
