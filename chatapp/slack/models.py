"""Linked accounts and posted messages are in `notifications`, whose outbox reads them."""

from datetime import timedelta

from django.db import models
from django.utils import timezone

from chatapp.accounts.models import User

CODE_LIFE = timedelta(minutes=10)


class LinkCode(models.Model):
    """A link that is being made. The code alone links nothing: its owner must then confirm the account that gave it."""

    user = models.OneToOneField(User, primary_key=True, on_delete=models.CASCADE, related_name="+")
    code = models.CharField(max_length=10, unique=True)
    created_at = models.DateTimeField(default=timezone.now)
    # As in `SlackAccount`, once an account has given the code.
    team_id = models.CharField(max_length=32, blank=True)
    member_id = models.CharField(max_length=32, blank=True)
    name = models.CharField(max_length=100, blank=True)

    @property
    def is_open(self) -> bool:
        return self.created_at + CODE_LIFE > timezone.now() and not self.user.was_shut_out(since=self.created_at)

    @property
    def command(self) -> str:
        return f"/sayso link {self.code[:5]}-{self.code[5:]}"


class Trouble(models.Model):
    """The last failure of one part of the exchange with Slack. It is deleted when that part works again."""

    class Part(models.TextChoices):
        SOCKET = "socket"
        POST = "chat.postMessage"
        UPDATE = "chat.update"
        CONTENT = "content"  # of one message. That another gets through does not end it.

    part = models.CharField(primary_key=True, max_length=20, choices=Part)
    text = models.TextField()
    at = models.DateTimeField()
    paused_until = models.DateTimeField(null=True)  # from Slack's Retry-After
