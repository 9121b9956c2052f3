import uuid

from django.db import models
from django.urls import reverse
from django.utils import timezone

from chatapp.accounts.models import User
from chatapp.conversations.models.calls import Call
from chatapp.conversations.models.chats import Conversation, Item, Turn
from chatapp.lib import files


class AttachmentQuerySet(models.QuerySet["Attachment"]):
    def visible_to(self, user: User) -> "AttachmentQuerySet":
        """One's own, and those in a result that the queue shows: a call's, and its turn's from before it."""
        calls = Call.objects.visible_to(user)
        later = calls.filter(
            turn=models.OuterRef("call__turn"),
            position__gt=models.OuterRef("call__position"),
            created_at__gte=models.OuterRef("call__finished_at"),
        )
        return self.filter(
            models.Q(owner=user) | models.Exists(calls.filter(pk=models.OuterRef("call"))) | models.Exists(later)
        )

    def of_chat(self, chat_id: uuid.UUID) -> "AttachmentQuerySet":
        return self.filter(models.Q(conversation=chat_id) | models.Q(call__in=Call.objects.filter(chat_id=chat_id)))

    def drafts(self) -> "AttachmentQuerySet":
        return self.filter(conversation=None, call=None)


def _path(attachment: "Attachment", _: str) -> str:
    return f"{attachment.pk.hex[:2]}/{attachment.pk.hex}"


class Attachment(models.Model):
    """A file that belongs to a turn's message, an item or a call's result. With none, it is a draft, not yet sent.

    A result's file is evidence, as its call is. It has no owner and no conversation, so it outlives both.
    """

    LONGEST_TEXT = 100_000  # that a model gets of one attached to a message

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    owner = models.ForeignKey(User, null=True, on_delete=models.CASCADE, related_name="attachments")
    conversation = models.ForeignKey(Conversation, null=True, on_delete=models.CASCADE, related_name="attachments")
    turn = models.ForeignKey(Turn, null=True, on_delete=models.CASCADE, related_name="attachments")
    call = models.ForeignKey(Call, null=True, on_delete=models.CASCADE, related_name="attachments")
    item = models.ForeignKey(Item, null=True, on_delete=models.CASCADE, related_name="attachments")

    file = models.FileField(upload_to=_path)  # django-cleanup deletes it with its row
    name = models.CharField(max_length=255)
    media_type = models.CharField(max_length=150)
    size = models.PositiveBigIntegerField()
    characters = models.PositiveBigIntegerField(null=True)  # null unless it is text
    source = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    objects = AttachmentQuerySet.as_manager()

    class Meta:
        ordering = ["created_at"]
        constraints = [
            models.CheckConstraint(
                condition=models.Q(turn=None, item=None)
                | (models.Q(call=None, conversation__isnull=False) & (models.Q(turn=None) | models.Q(item=None))),
                name="attachment_has_one_place",
            )
        ]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("attachment", args=[self.pk])

    def read(self) -> bytes:
        with self.file.storage.open(str(self.file.name)) as stored:
            return bytes(stored.read())

    @property
    def is_image(self) -> bool:
        return self.media_type in files.IMAGES

    @property
    def is_audio(self) -> bool:
        return self.media_type in files.AUDIO

    @property
    def is_pdf(self) -> bool:
        return self.media_type == files.PDF

    @property
    def is_text(self) -> bool:
        return self.characters is not None

    @property
    def is_shortened(self) -> bool:
        return not self.call_id and not self.item_id and (self.characters or 0) > self.LONGEST_TEXT
