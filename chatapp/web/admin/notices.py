from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.text import format_lazy
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from chatapp.notifications import actions
from chatapp.notifications.models import Channel, Notice
from chatapp.notifications.ways.webhook import SECRET_HELP
from chatapp.web.admin.base import PlainAdmin
from chatapp.web.forms.secrets import SecretsForm, secret_field


class ChannelForm(SecretsForm):
    secret_fields = ("url", "secret")

    url = secret_field(
        gettext_lazy("URL"),
        gettext_lazy(
            "For Apprise: ntfys://HOST/TOPIC, or the address of a Slack or Teams webhook. It is not shown again."
        ),
    )
    secret = secret_field(
        gettext_lazy("Secret"), format_lazy(gettext_lazy("Only for a webhook: {secret_help}"), secret_help=SECRET_HELP)
    )


@admin.register(Channel)
class ChannelAdmin(PlainAdmin[Channel]):
    save_action = staticmethod(actions.save_channel)
    delete_action = staticmethod(actions.delete_channel)
    form = ChannelForm
    fields = ["name", "kind", "url", "secret", "reviewers", "enabled"]
    list_display = ["name", "kind", "reviewers", "enabled", "queued", "problem"]
    actions = ["send_test"]

    def get_readonly_fields(self, request: Any, channel: Channel | None = None) -> list[str]:
        return ["kind"] if channel else []  # the saved URL and secret belong to that kind

    def queued(self, channel: Channel) -> int:
        return channel.notices.filter(state=Notice.State.QUEUED).count()

    def problem(self, channel: Channel) -> str:
        last = channel.notices.filter(attempts__gt=0).last()
        return last.error if last and last.state != Notice.State.SENT else ""

    @admin.action(description=gettext_lazy("Send a test"))
    def send_test(self, request: Any, channels: QuerySet[Channel]) -> HttpResponse:
        for channel in channels:
            actions.test_channel(channel, request.user)
        self.message_user(request, _("The test is queued. Reload this page to see how it went."))
        return redirect("admin:notifications_notice_changelist")


@admin.register(Notice)
class NoticeAdmin(PlainAdmin[Notice]):
    """It shows how a notice fared and not what it said: being an admin makes nobody a reviewer."""

    fields = ["created_at", "event", "receiver", "state", "attempts", "due_at", "error"]
    list_display = ["created_at", "event", "receiver", "state", "error"]
    list_filter = ["state", "channel"]
    list_select_related = ["user", "channel"]
    ordering = ["-created_at"]
    actions = ["retry"]

    def get_queryset(self, request: Any) -> QuerySet[Notice]:
        return Notice.objects.exclude(way=Notice.Way.BROWSER)  # Sayso never learns whether one was shown

    def receiver(self, notice: Notice) -> str:
        if notice.user and notice.way == Notice.Way.SLACK:
            return _("Slack message to %(user)s") % {"user": notice.user}
        return _("Email to %(user)s") % {"user": notice.user} if notice.user else str(notice.channel or _("Removed"))

    def has_add_permission(self, request: Any) -> bool:
        return False

    def has_change_permission(self, request: Any, notice: Notice | None = None) -> bool:
        return False

    def has_delete_permission(self, request: Any, notice: Notice | None = None) -> bool:
        return False

    @admin.action(description=gettext_lazy("Try again now"))
    def retry(self, request: Any, notices: QuerySet[Notice]) -> None:
        self.message_user(request, _("Queued again: %(actions)s.") % {"actions": actions.retry(notices, request.user)})
