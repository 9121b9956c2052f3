import uuid

from django.db import models

from chatapp.accounts.models import User
from chatapp.chats.models.chats import Conversation
from chatapp.chats.models.turns import Item, Turn
from chatapp.files.models import StoredFile


class AttachmentQuerySet(models.QuerySet["Attachment"]):
    def visible_to(self, user: User) -> "AttachmentQuerySet":
        """One's own, and those on the branch in view of a chat that is shared with this person."""
        shared = Conversation.objects.shared_with(user).values("pk")
        of_shared = models.Q(conversation__in=shared, turn__hidden_at=None, item__response__turn__hidden_at=None)
        return self.filter(models.Q(owner=user) | of_shared)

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
