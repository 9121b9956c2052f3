from django.db import models
from django.utils import timezone

from chatapp.servers.mcp.results import TOOL_ERROR


class Preview(models.Model):
    """What a read showed of one revision of a call. It is for those whom the call asks, and for nobody else."""

    class State(models.TextChoices):
        LOADING = "loading"
        READY = "ready"
        FAILED = "failed"

    call = models.ForeignKey("Call", on_delete=models.CASCADE, related_name="previews", db_index=False)
    revision = models.PositiveIntegerField()
    state = models.CharField(max_length=10, choices=State, default=State.LOADING)
    tool = models.TextField()  # that reads
    arguments_json = models.TextField(blank=True)  # the read's own; empty if it was not sent
    read = models.CharField(max_length=64, blank=True)  # a digest of the tool and those, equal for equal reads
    is_for_reviewers = models.BooleanField(default=False)  # A rule would put the read itself to reviewers.
    note = models.TextField(blank=True)  # why it failed, in our words
    text = models.TextField(blank=True)  # the server's words, masked
    is_whole = models.BooleanField(default=True)  # The text was not shortened.
    after = models.TextField(null=True)  # noqa: DJ001 (for a diff: what the call would put in the text's place, masked)
    hash = models.CharField(max_length=64, blank=True)  # keyed, of the answer before it was masked
    is_change = models.BooleanField(default=False)  # A recheck found it, in place of the revision before.
    is_unseen = models.BooleanField(default=False)  # If an edit made this revision, its editor has yet to see this.
    taken_at = models.DateTimeField(default=timezone.now)
    confirmed_at = models.DateTimeField(null=True)  # when the last recheck that found it unchanged began
    recheck_error = models.TextField(blank=True)  # the server's words, while rechecks fail

    class Meta:
        ordering = ["revision"]
        constraints = [models.UniqueConstraint(fields=["call", "revision"], name="one_preview")]
        indexes = [
            models.Index(fields=["call"], condition=models.Q(state="loading"), name="loading_previews"),
            models.Index(fields=["read", "confirmed_at"], name="rechecked_reads"),
        ]

    @property
    def is_loading(self) -> bool:
        return self.state == self.State.LOADING

    @property
    def is_ready(self) -> bool:
        return self.state == self.State.READY

    @property
    def is_tool_error(self) -> bool:
        """Whether the tool itself answered with an error, such as that there is no such file."""
        return self.state == self.State.FAILED and self.note == TOOL_ERROR

    @property
    def was_answered(self) -> bool:
        """The tool said something, so a later read can be compared with this one."""
        return self.is_ready or self.is_tool_error
