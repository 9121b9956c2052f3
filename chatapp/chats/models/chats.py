from datetime import datetime, timedelta
from typing import Any
from uuid import UUID, uuid4

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from chatapp.accounts.models import User
from chatapp.chats.options import Options, OptionsField
from chatapp.lib.prepared import Prepared, Remembered
from chatapp.lib.related import related
from chatapp.providers.models import ChatModel
from chatapp.servers.models import Server


class ConversationQuerySet(models.QuerySet["Conversation"]):
    def visible_to(self, user: User | int) -> "ConversationQuerySet":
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
        """Where its title comes from. See `chats.history.titles`."""

        OPENING = "opening"  # of the first message
        WANTED = "wanted"  # the same, until the model is asked
        ASKED = "asked"
        GIVEN = "given"  # by its owner

    SHORT_ENOUGH = 30  # A message this short is its own title.

    id = models.UUIDField(primary_key=True, default=uuid4)
    owner = models.ForeignKey(User, on_delete=models.CASCADE, related_name="conversations")
    title = models.CharField(max_length=200, blank=True)
    naming = models.CharField(max_length=10, choices=Naming, default=Naming.OPENING)
    is_pinned = models.BooleanField(default=False)
    is_archived = models.BooleanField(default=False)
    is_unseen = models.BooleanField(default=False)  # a turn or a kept call has news since its owner looked
    has_kept_calls = models.BooleanField(default=False)  # or once had; this spares other chats the queries
    has_asking_call = models.BooleanField(default=False)  # a kept call needs its owner's answer or sign-in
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
            models.Index(fields=["updated_at"]),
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
    def server_ids(self) -> set[int]:
        return set(_server_ids(self.pk))

    @property
    def share_count(self) -> int:
        return len(related(self, "shares"))

    @property
    def expires_at(self) -> datetime | None:
        """At the earliest: see `retention`."""
        return self.updated_at + timedelta(days=settings.RETENTION_DAYS) if settings.RETENTION_DAYS else None

    @property
    def state(self) -> str:
        return self.head.state if self.head and self.head.is_open else "idle"


@Prepared
def _server_ids(pk: UUID) -> models.QuerySet[Any, int]:
    return Conversation.servers.through.objects.filter(conversation=pk).values_list("server", flat=True)


@Prepared
def own_chat_alone(user_id: int, pk: UUID) -> models.QuerySet[Conversation]:
    """Without its model and owner, which redrawing a turn has no use for."""
    return Conversation.objects.filter(owner=user_id, pk=pk).select_related("head").order_by()


@Remembered
def own_chat(user_id: int, pk: UUID) -> models.QuerySet[Conversation]:
    return Conversation.objects.visible_to(user_id).filter(pk=pk).select_related("owner")
