"""A chat's files, and the copies that providers keep of a chat."""

import uuid

from django.db import models
from django.utils import timezone

from chatapp.accounts.models import User
from chatapp.chats.models.chats import Conversation
from chatapp.chats.models.turns import Item, Turn
from chatapp.files.models import StoredFile


class AttachmentQuerySet(models.QuerySet["Attachment"]):
    def sent_in(self, chat_id: uuid.UUID) -> "AttachmentQuerySet":
        """Those of the messages that are in view."""
        return self.filter(conversation=chat_id, turn__isnull=False, turn__hidden_at=None)

    def drafts(self) -> "AttachmentQuerySet":
        return self.filter(conversation=None)


class Attachment(StoredFile):
    """A file that belongs to a turn's message, or to an item. With neither, it is a draft, not yet sent."""

    LONGEST_TEXT = 100_000  # that a model gets of one attached to a message

    owner = models.ForeignKey(User, null=True, on_delete=models.CASCADE, related_name="attachments")
    conversation = models.ForeignKey(Conversation, null=True, on_delete=models.CASCADE, related_name="attachments")
    turn = models.ForeignKey(Turn, null=True, on_delete=models.CASCADE, related_name="attachments")
    item = models.ForeignKey(Item, null=True, on_delete=models.CASCADE, related_name="attachments")

    objects = AttachmentQuerySet.as_manager()  # type: ignore[misc]

    class Meta:
        db_table = "conversations_chatfile"
        constraints = [
            models.CheckConstraint(
                condition=models.Q(turn=None, item=None)
                | (models.Q(conversation__isnull=False) & (models.Q(turn=None) | models.Q(item=None))),
                name="chat_file_has_one_place",
            )
        ]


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
