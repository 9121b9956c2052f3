"""What happened in a turn, kept for its owner to look at. All of it goes with the chat."""

from django.db import models
from django.utils import timezone

from chatapp.accounts.models import User
from chatapp.chats.models import Conversation, Response, Turn
from chatapp.usage.models import Charge

TO_FIT = "To fit the model's context, "


class ExchangeQuerySet(models.QuerySet["Exchange"]):
    def visible_to(self, user: User) -> "ExchangeQuerySet":
        """Being an admin or a reviewer opens no request."""
        return self.filter(turn__conversation__owner=user)


class Exchange(models.Model):
    """One request to a provider, as it was sent. A refused one has neither a response nor a charge."""

    STOPPED = "It was stopped before the answer was complete."

    turn = models.ForeignKey(Turn, on_delete=models.CASCADE, related_name="exchanges")
    response = models.OneToOneField(Response, null=True, on_delete=models.SET_NULL, related_name="+")
    charge = models.OneToOneField(Charge, null=True, on_delete=models.SET_NULL, related_name="exchange")
    model = models.TextField()
    url = models.TextField()
    headers = models.JSONField()
    body = models.JSONField()  # each key with the digest of its piece
    approvals = models.PositiveSmallIntegerField(default=0)  # the hosted calls that it lets the provider run

    started_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True)
    phases = models.JSONField(default=list)  # each one's kind, and the seconds after which it began
    error = models.TextField(blank=True)

    # How the chat fitted the model's context: see `engine.request.context`. Sizes are our own guesses, in tokens.
    basis = models.CharField(max_length=40)  # the model and its window
    history_size = models.PositiveIntegerField()  # with what the provider holds from earlier requests
    fixed_size = models.PositiveIntegerField()  # instructions and tools
    left_out = models.PositiveIntegerField(default=0)  # turns, from the first
    shortened = models.PositiveIntegerField(default=0)  # texts
    is_least = models.BooleanField(default=False)  # nothing more could be left out
    too_long = models.BooleanField(default=False)  # said the provider
    # Set if it was refused and Sayso asks again: what the next request leaves out. See `engine.request.refusals`.
    retry_without = models.JSONField(null=True)

    objects = ExchangeQuerySet.as_manager()

    class Meta:
        ordering = ["id"]

    @property
    def omissions(self) -> str:
        turns, texts = self.left_out, self.shortened
        parts = {
            "your first message and its answer were left out": turns == 1,
            f"your first {turns} messages and their answers were left out": turns > 1,
            "a long message or result was shortened": texts == 1,
            f"{texts} long messages or results were shortened": texts > 1,
        }
        said = ", and ".join(part for part, applies in parts.items() if applies)
        return said and f"{TO_FIT}{said}."


class Piece(models.Model):
    """Part of a request, stored once however many of the chat's requests repeat it."""

    conversation = models.ForeignKey(Conversation, on_delete=models.CASCADE, related_name="+", db_index=False)
    digest = models.CharField(max_length=32)
    is_list = models.BooleanField()
    text = models.TextField()  # JSON: a value, or the digests of a list's entries and sublists

    class Meta:
        constraints = [models.UniqueConstraint(fields=["conversation", "digest"], name="one_piece")]


class Listing(models.Model):
    """A time when a turn waited for Sayso to list a server's tools."""

    turn = models.ForeignKey(Turn, on_delete=models.CASCADE, related_name="listings")
    server_label = models.TextField()
    started_at = models.DateTimeField()
    finished_at = models.DateTimeField(default=timezone.now)
