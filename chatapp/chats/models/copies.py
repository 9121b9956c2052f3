from django.db import models
from django.utils import timezone

from chatapp.chats.models.chats import Conversation
from chatapp.files.models import StoredFile


class RemoteCopyQuerySet(models.QuerySet["RemoteCopy"]):
    def due(self) -> "RemoteCopyQuerySet":
        return self.filter(conversation=None, due_at__lte=timezone.now())


class RemoteCopy(models.Model):
    """Something of a chat's that a provider keeps.

    However the chat goes, this row stays behind without it, and that is the order to delete the copy.
    """

    class Kind(models.TextChoices):
        """Each is also its path at the provider."""

        RESPONSE = "responses"
        FILE = "files"
        CONTAINER = "containers"

    conversation = models.ForeignKey(Conversation, null=True, on_delete=models.SET_NULL, related_name="+")
    account = models.CharField(max_length=64)  # `Provider.account`
    kind = models.CharField(max_length=10, choices=Kind)
    remote_id = models.CharField(max_length=500)
    attempts = models.PositiveSmallIntegerField(default=0)
    due_at = models.DateTimeField(default=timezone.now)

    objects = RemoteCopyQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["conversation", "account", "kind", "remote_id"], name="one_copy")
        ]
        indexes = [models.Index(fields=["due_at"], condition=models.Q(conversation=None), name="copies_to_delete")]


class Upload(models.Model):
    """An attachment's copy at a provider, for its code interpreter."""

    attachment = models.ForeignKey(StoredFile, on_delete=models.CASCADE, related_name="uploads")
    account = models.CharField(max_length=64)  # a hash of the provider's id, address and project
    remote_id = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["attachment", "account"], name="one_upload_per_account")]
