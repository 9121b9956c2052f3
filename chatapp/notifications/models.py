import uuid

from django.conf import settings
from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.db import models
from django.db.models.functions import Lower
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext

from chatapp.accounts.models import User
from chatapp.lib.encryption import SecretField
from chatapp.lib.origin import link_to
from chatapp.notifications.ways import Message, services, webhook

LONGEST_URL = 2000


class Channel(models.Model):
    """A place outside Sayso that hears of reviewers' calls. Its address passes no guard, so only admins set one."""

    class Kind(models.TextChoices):
        WEBHOOK = "webhook", gettext_lazy("Signed webhook")
        APPRISE = "apprise", gettext_lazy("Slack, Teams, ntfy and others (Apprise)")

    name = models.CharField(max_length=100)
    kind = models.CharField(max_length=10, choices=Kind)
    url = SecretField("URL", blank=True, default="")
    secret = SecretField(blank=True, default="")
    # Without its group it would hear of every group's calls, so the group cannot be deleted.
    reviewers = models.ForeignKey(
        Group,
        null=True,
        blank=True,
        on_delete=models.PROTECT,
        related_name="+",
        help_text=gettext_lazy(
            "Without a group, it hears of the calls of every reviewer group, and of shared servers' held tools."
        ),
    )
    enabled = models.BooleanField(default=True)

    class Meta:
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(
                Lower("name"),
                name="one_channel_name",
                violation_error_message=gettext_lazy("Another channel has this name."),
            )
        ]

    def __str__(self) -> str:
        return self.name

    def clean(self) -> None:
        if not 0 < len(self.url) <= LONGEST_URL:
            words = ngettext(
                "Give an address of at most %(longest_url)s character.",
                "Give an address of at most %(longest_url)s characters.",
                LONGEST_URL,
            )
            raise ValidationError({"url": words % {"longest_url": f"{LONGEST_URL:,}"}})
        if self.kind == self.Kind.WEBHOOK:
            webhook.check(self.url, self.secret)
        elif self.kind == self.Kind.APPRISE:
            services.check(self.url, self.secret)


class Preference(models.Model):
    """How one person wants to be told. Without a row they have the defaults."""

    user = models.OneToOneField(User, primary_key=True, on_delete=models.CASCADE, related_name="+")
    browser = models.BooleanField(default=False)
    email = models.BooleanField(default=True)

    @classmethod
    def of(cls, user: User) -> "Preference":
        return cls.objects.filter(user=user).first() or cls(user=user)

    @property
    def why_no_email(self) -> str:
        """Why no mail can be sent to this person, whatever they choose, or "" if it can."""
        if not settings.EMAIL_HOST:
            return _("Sayso has no mail server. Its operator can name one in SAYSO_EMAIL_URL.")
        if not self.user.email:
            return _("Your account has no email address. Add and confirm one on your account page.")
        return ""


class SlackAccount(models.Model):
    """The Slack account that a person has linked. It gets their notices, and its clicks are their votes."""

    user = models.OneToOneField(User, primary_key=True, on_delete=models.CASCADE, related_name="+")
    team_id = models.CharField(max_length=32)
    member_id = models.CharField(max_length=32)
    name = models.CharField(max_length=100)  # as Slack gave it when it was linked
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["team_id", "member_id"], name="one_person_for_a_slack_account")]

    @classmethod
    def of(cls, user: User) -> "SlackAccount | None":
        return next((each for each in cls.objects.filter(user=user).select_related("user") if not each.is_void), None)

    @property
    def is_void(self) -> bool:
        """Shutting a person out deletes the row. This holds also where that was done without `save_user`."""
        return not self.user.is_decider or self.user.was_shut_out(since=self.created_at)


class SlackMessage(models.Model):
    """A direct message that asked for a decision. It is kept in step with its call."""

    user = models.ForeignKey(User, null=True, on_delete=models.SET_NULL, related_name="+")
    member_id = models.CharField(max_length=32)
    call_id = models.UUIDField(db_index=True)
    revision = models.PositiveIntegerField()
    event = models.CharField(max_length=20)
    channel = models.CharField(max_length=32)
    ts = models.CharField(max_length=32)
    shown = models.CharField(max_length=64, blank=True)  # a digest of what Slack has, or empty if that is not known
    attempts = models.PositiveIntegerField(default=0)  # the updates that have failed in a row
    due_at = models.DateTimeField(null=True, db_index=True)  # when to look at it next; null once it asks for nothing
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["channel", "ts"], name="one_slack_message")]


class NoticeEvent(models.Model):
    """A call or a server that there may be news of. The transaction that changes it makes this row due."""

    class About(models.TextChoices):
        CALL = "call"
        SERVER = "server"

    about = models.CharField(max_length=10, choices=About)
    subject_id = models.CharField(max_length=36)
    due_at = models.DateTimeField(null=True, db_index=True)  # when to look at it next
    told = models.JSONField(default=list)  # what has been said of it, so that nothing is said twice
    closed_at = models.DateTimeField(null=True, db_index=True)

    class Meta:
        db_table = "notifications_matter"  # Backups know it by this name.
        constraints = [models.UniqueConstraint(fields=["about", "subject_id"], name="one_matter")]


class Notice(models.Model):
    """The outbox: one message to one receiver."""

    class Event(models.TextChoices):
        WAITING = "call.waiting", gettext_lazy("Waiting")
        EXPIRING = "call.expiring", gettext_lazy("Reminder")
        STUCK = "call.stuck", gettext_lazy("Nobody can decide")
        QUESTION = "call.question", gettext_lazy("Server's question")
        COMMENT = "call.comment", gettext_lazy("Comment")
        SIGN_IN = "call.sign_in", gettext_lazy("Sign-in")
        UNKNOWN = "call.unknown", gettext_lazy("Unknown outcome")
        FINISHED = "call.finished", gettext_lazy("Result")
        HELD = "tool.held", gettext_lazy("Held tool")
        UNASKED = "provider.unasked", gettext_lazy("Tool run without approval")
        BUDGET = "budget.reached", gettext_lazy("Budget")
        UNPRICED = "model.unpriced", gettext_lazy("Model without prices")
        TEST = "test", gettext_lazy("Test")

    class Way(models.TextChoices):
        BROWSER = "browser"
        EMAIL = "email"
        SLACK = "slack"
        CHANNEL = "channel"

    class State(models.TextChoices):
        QUEUED = "queued"
        SENT = "sent"
        DROPPED = "dropped", gettext_lazy("No longer needed")
        FAILED = "failed"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    way = models.CharField(max_length=10, choices=Way)
    user = models.ForeignKey(User, null=True, on_delete=models.SET_NULL, related_name="+")
    channel = models.ForeignKey(Channel, null=True, on_delete=models.SET_NULL, related_name="notices")

    event = models.CharField(max_length=20, choices=Event)
    title = models.TextField()
    text = models.TextField()
    path = models.TextField()
    data = models.JSONField(default=dict)

    state = models.CharField(max_length=10, choices=State, default=State.QUEUED)
    attempts = models.PositiveIntegerField(default=0)
    error = models.TextField(gettext_lazy("last error"), blank=True)
    created_at = models.DateTimeField("created", default=timezone.now, db_index=True)
    # It is set only while the notice is queued.
    due_at = models.DateTimeField(gettext_lazy("next attempt"), null=True, default=timezone.now, db_index=True)
    finished_at = models.DateTimeField(null=True, db_index=True)

    class Meta:
        ordering = ["created_at"]
        verbose_name = "delivery"
        verbose_name_plural = "deliveries"

    def __str__(self) -> str:
        return self.get_event_display()

    @property
    def message(self) -> Message:
        return Message(self.pk.hex, self.event, self.created_at, self.title, self.text, link_to(self.path), self.data)

    @property
    def is_wanted(self) -> bool:
        """Its receiver may have gone, or switched notices off, since it was queued."""
        if self.way == self.Way.CHANNEL:
            return self.channel is not None and (self.channel.enabled or self.event == self.Event.TEST)
        if not self.user or not self.user.is_active:
            return False
        if self.way == self.Way.SLACK:
            return bool(settings.SLACK and SlackAccount.of(self.user))
        choice = Preference.of(self.user)
        if self.way == self.Way.BROWSER:
            return choice.browser
        return not choice.why_no_email and (choice.email or self.event == self.Event.TEST)
