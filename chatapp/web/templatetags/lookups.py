"""What a template looks up by itself, because many views show it, or the socket does."""

import re
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django import template
from django.conf import settings
from django.utils.translation import gettext as _

from chatapp.accounts import two_factor
from chatapp.accounts.models import User
from chatapp.calls.models import Call
from chatapp.calls.review import queue
from chatapp.chats import attachments
from chatapp.chats.assistants.actions import setup_for
from chatapp.chats.models import Assistant, Conversation
from chatapp.files.models import StoredFile
from chatapp.hold.models import Hold
from chatapp.lib import encodings
from chatapp.policy.models import Rule
from chatapp.policy.reviewers import all_reviewers
from chatapp.providers.models import ChatModel, Provider
from chatapp.servers.models import Server
from chatapp.slack import troubles
from chatapp.usage import budgets
from chatapp.usage.totals import total_of_chat
from chatapp.web.presenters import chat_lists, screens
from chatapp.web.presenters.admin_pages import all_pages
from chatapp.web.views.drafts import writer_token

register = template.Library()
register.filter("writer_token", writer_token)
register.simple_tag(Hold.current, name="current_hold")
register.simple_tag(troubles.current, name="slack_troubles")
register.simple_tag(total_of_chat)
register.inclusion_tag("shell/chats.html", name="sidebar_chats")(chat_lists.sidebar)
register.inclusion_tag("shell/count.html", name="sidebar_count")(screens.waiting_count)


@register.inclusion_tag("accounts/reviewer_notice.html")
def reviewer_notice(user: User) -> dict[str, str]:
    reason = two_factor.why_not_review(user)
    return {"reason": reason if reason and all_reviewers().contains(user) else ""}


@register.simple_tag
def assistant_of(conversation: Conversation) -> Assistant | None:
    """None once it is deleted, or no longer shared with the chat's owner."""
    if not conversation.assistant_id:
        return None
    return Assistant.objects.visible_to(conversation.owner).filter(pk=conversation.assistant_id).first()


@register.inclusion_tag("assistants/welcome.html")
def empty_chat(conversation: Conversation) -> dict[str, Any]:
    assistant = assistant_of(conversation)
    return {"assistant": assistant, "gaps": setup_for(assistant, conversation.owner).gaps if assistant else []}


@register.simple_tag
def provider_alerts(user: User) -> list[Provider]:
    return list(Provider.objects.exclude(alert_call=None)) if user.is_admin else []


@register.simple_tag
def stuck_calls(user: User) -> list[UUID]:
    return queue.stuck() if user.is_admin else []


@register.simple_tag
def is_first_run(user: User) -> bool:
    return user.is_admin and not settings.DEMO and not Conversation.objects.exists()


@register.inclusion_tag("providers/steps.html")
def set_up_steps(current: int) -> dict[str, Any]:
    return {"steps": [_("Admin"), _("Model"), _("First answer")], "current": current}


@register.inclusion_tag("chats/team_steps.html")
def team_steps(user: User) -> dict[str, Any]:
    """What an admin has left to do before the gate guards anything. The first rule ends it."""
    if not user.is_admin or Rule.objects.exists():
        return {}
    return {
        "is_shown": True,
        "has_servers": Server.objects.shared().exists(),
        "has_reviewers": User.objects.deciders().filter(groups__isnull=False).exists(),
    }


@register.inclusion_tag("admin/pages.html")
def admin_pages(path: str) -> dict[str, Any]:
    return {"pages": all_pages(), "path": path}


@register.inclusion_tag("history/retention.html")
def retention_note() -> dict[str, int]:
    return {"days": settings.RETENTION_DAYS}


@register.inclusion_tag("usage/warning.html")
def budget_warning(user: User, model: ChatModel | None) -> dict[str, Any]:
    standing = budgets.pressing(user, model)
    return {
        "standing": standing,
        "headline": standing and standing.headline(user),
        "model": model,
        "lacks_prices": model and budgets.cannot_count(user, model),
        "prices_wanted": user.is_admin and budgets.unpriced_models(),
    }


@dataclass(frozen=True)
class Block:
    text: str = ""
    name: str = ""
    uri: str = ""
    is_whole: bool = False  # it stands for all of a result that was shortened
    file: StoredFile | None = None
    is_lost: bool = False

    @property
    def is_web_link(self) -> bool:
        return bool(re.fullmatch(r"(?i)https?://[^\s/\\]\S*", self.uri))


@dataclass(frozen=True)
class Result:
    blocks: list[Block]

    @property
    def files(self) -> list[StoredFile]:
        """Those that a folded call still shows."""
        files = [block.file for block in self.blocks if block.file]
        return [file for file in files if file.is_office or not file.is_text]

    @property
    def whole(self) -> Block | None:
        return next((block for block in self.blocks if block.is_whole), None)


@register.simple_tag
def upload_limits() -> dict[str, int]:
    return {
        "files": attachments.MOST_PER_MESSAGE,
        "bytes": attachments.LARGEST,
        "megabytes": attachments.LARGEST // 10**6,
    }


@register.simple_tag
def encodings_for(file: StoredFile) -> dict[str, object]:
    """The usual encodings by their labels, and the file's own."""
    choices: dict[str, object] = dict(encodings.CHOICES)
    choices.setdefault(file.encoding, file.encoding)
    return choices


@register.simple_tag
def result_of(call: Call) -> Result:
    if not call.parts:
        return Result([Block(call.result)] if call.result else [])
    stored = call.attachments.all() if any(part.get("file") for part in call.parts) else []
    files = {str(file.pk): file for file in stored}
    return Result(
        [
            Block(**{**part, "file": files.get(part.get("file"))}, is_lost="file" in part and part["file"] not in files)
            for part in call.parts
        ]
    )
