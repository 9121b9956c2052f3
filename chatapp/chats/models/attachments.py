import uuid

from django.db import models
from django.http import Http404, HttpResponse
from django.urls import reverse
from django.utils import timezone

from chatapp.accounts.models import User
from chatapp.chats.models.calls import Call
from chatapp.chats.models.chats import Conversation
from chatapp.chats.models.turns import Item, Turn
from chatapp.lib import encodings, files
from chatapp.lib.documents.formats import OFFICE_TYPES
from chatapp.providers.models import Provider


class AttachmentQuerySet(models.QuerySet["Attachment"]):
    def visible_to(self, user: User) -> "AttachmentQuerySet":
        """One's own, and those in a result that the queue shows: a call's, and its turn's from before it.

        Also those on the branch in view of a chat that is shared with this person.
        """
        shared = Conversation.objects.shared_with(user).values("pk")
        of_shared = models.Q(conversation__in=shared, turn__hidden_at=None, item__response__turn__hidden_at=None)
        of_shared |= models.Q(call__chat_id__in=shared, call__turn__hidden_at=None)
        calls = Call.objects.visible_to(user)
        later = calls.filter(
            turn=models.OuterRef("call__turn"),
            position__gt=models.OuterRef("call__position"),
            created_at__gte=models.OuterRef("call__finished_at"),
        )
        return self.filter(
            models.Q(owner=user)
            | of_shared
            | models.Exists(calls.filter(pk=models.OuterRef("call")))
            | models.Exists(later)
        )

    def of_chat(self, chat_id: uuid.UUID) -> "AttachmentQuerySet":
        """Without the messages and calls of branches that are out of view."""
        calls = Call.objects.filter(chat_id=chat_id, turn__hidden_at=None)
        return self.filter(models.Q(conversation=chat_id, turn__hidden_at=None) | models.Q(call__in=calls))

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
    characters = models.PositiveBigIntegerField(null=True)  # of its text, at least; null if it has none
    excerpt = models.TextField(blank=True)  # of a message's file: as much of its text as a model gets
    encoding = models.CharField(max_length=30, blank=True)  # of text that is not UTF-8
    encoding_is_guess = models.BooleanField(default=False)
    is_withheld = models.BooleanField(default=False)  # a provider refused a request that held it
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

    def response(self, byte_range: str) -> HttpResponse:
        try:
            return files.response(self.name, self.media_type, self.read(), byte_range)
        except FileNotFoundError:
            raise Http404 from None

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
    def is_office(self) -> bool:
        return self.media_type in OFFICE_TYPES.values()

    @property
    def sample(self) -> list[str]:
        """Lines by which a person can tell whether the encoding is right."""
        is_in_doubt = self.encoding.lower() not in {"", *encodings.MARKED}
        return encodings.sample(self.excerpt) if is_in_doubt else []

    @property
    def is_text(self) -> bool:
        return self.characters is not None and not self.is_pdf

    @property
    def is_data(self) -> bool:
        """Only a program can make sense of it."""
        return not (self.is_text or self.is_image or self.is_pdf)

    @property
    def is_shortened(self) -> bool:
        return 0 < len(self.excerpt) < (self.characters or 0)

    def can_be_seen_by(self, provider: Provider) -> bool:
        """Whether the file itself can go in a request. Few providers take a PDF as a function's output."""
        is_taken = (
            provider.can("images") if self.is_image else self.is_pdf and not self.call_id and provider.can("pdfs")
        )
        return is_taken and not self.is_withheld

    def can_be_read_by(self, provider: Provider) -> bool:
        return self.characters is not None or self.can_be_seen_by(provider)
