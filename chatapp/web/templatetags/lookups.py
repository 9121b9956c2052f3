"""What a template looks up by itself, because many views show it, or the socket does."""

from typing import Any

from django import template
from django.conf import settings
from django.utils.translation import gettext as _

from chatapp.accounts import two_factor
from chatapp.accounts.models import User
from chatapp.chats.assistants.actions import setup_for
from chatapp.chats.models import Assistant, Conversation
from chatapp.hold.models import Hold
from chatapp.policy.models import Rule
from chatapp.providers.models import ChatModel, Provider
from chatapp.usage import budgets
from chatapp.usage.totals import Totals, total_of_chat
from chatapp.web.presenters import chat_lists, screens
from chatapp.web.views.drafts import writer_token

register = template.Library()
register.filter("writer_token", writer_token)
register.simple_tag(Hold.current, name="current_hold")
register.inclusion_tag("shell/chats.html", name="sidebar_chats")(chat_lists.sidebar)
register.inclusion_tag("shell/count.html", name="sidebar_count")(screens.waiting_count)


@register.inclusion_tag("accounts/reviewer_notice.html")
def reviewer_notice(user: User) -> dict[str, str]:
    reason = two_factor.why_not_review(user)
    return {"reason": reason if reason and Rule.objects.filter(reviewers__user=user).exists() else ""}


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
def is_first_run(user: User) -> bool:
    return user.is_admin and not settings.DEMO and not Conversation.objects.exists()


@register.inclusion_tag("providers/steps.html")
def set_up_steps(current: int) -> dict[str, Any]:
    return {"steps": [_("Admin"), _("Model"), _("First answer")], "current": current}


@register.inclusion_tag("history/retention.html")
def retention_note() -> dict[str, int]:
    return {"days": settings.RETENTION_DAYS}


@register.simple_tag
def chat_totals(conversation: Conversation) -> Totals:
    return total_of_chat(conversation.pk)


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
