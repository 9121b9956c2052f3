from django.contrib.auth.models import Group
from django.db import models
from django.utils import timezone

from chatapp.accounts.models import User
from chatapp.chats.models import Conversation


class Passage(models.Model):
    """A stretch of a chat, as search reads it. Most chats are one passage. All can be made again from the chats."""

    conversation = models.ForeignKey(Conversation, on_delete=models.CASCADE, related_name="passages")
    position = models.PositiveIntegerField()
    text = models.TextField()  # the first one's first line is the title
    terms = models.TextField()  # what `fulltext` indexes

    class Meta:
        constraints = [models.UniqueConstraint(fields=["conversation", "position"], name="one_passage_per_position")]


class Rendering(models.Model):
    """The HTML of one of a chat's finished texts. All can be made again: see `renderings`."""

    conversation = models.ForeignKey(Conversation, on_delete=models.CASCADE, related_name="+", db_index=False)
    digest = models.CharField(max_length=64)  # of the text
    renderer = models.CharField(max_length=64)
    html = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["conversation", "digest"], name="one_rendering")]


class Purge(models.Model):
    """The one row that says whether the search index holds words of deleted chats."""

    deletions = models.PositiveIntegerField(default=0)  # since the last purge began
    not_before = models.DateTimeField(default=timezone.now)


class Share(models.Model):
    """Lets one person, or whoever is in a group, read a chat."""

    conversation = models.ForeignKey(Conversation, on_delete=models.CASCADE, related_name="shares")
    user = models.ForeignKey(User, null=True, on_delete=models.CASCADE, related_name="+")
    group = models.ForeignKey(Group, null=True, on_delete=models.CASCADE, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.CheckConstraint(condition=models.Q(user=None) ^ models.Q(group=None), name="share_has_one_reader"),
            models.UniqueConstraint(fields=["conversation", "user"], name="one_share_per_user"),
            models.UniqueConstraint(fields=["conversation", "group"], name="one_share_per_group"),
        ]

    def __str__(self) -> str:
        return str(self.user or self.group)
