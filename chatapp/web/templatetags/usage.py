from typing import Any

from django import template
from django.utils.translation import gettext as _

from chatapp.accounts.models import User
from chatapp.chats.models import Conversation
from chatapp.lib import durations
from chatapp.providers.models import ChatModel
from chatapp.usage import budgets, prices, unpriced
from chatapp.usage.totals import Totals, total_of_chat

register = template.Library()
register.filter("money", prices.money)
register.filter("took", durations.took)


@register.filter
def counted(tokens: int | None) -> str:
    return _("unknown") if tokens is None else f"{tokens:,}"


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
        "prices_wanted": user.is_admin and unpriced.still_wanted(),
    }
