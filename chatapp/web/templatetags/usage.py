from datetime import timedelta
from typing import Any

from django import template
from django.utils.translation import gettext as _

from chatapp.accounts.models import User
from chatapp.conversations.models import Conversation
from chatapp.providers.models import ChatModel
from chatapp.usage import budgets, prices
from chatapp.usage.models import Charge
from chatapp.usage.totals import Totals, total

register = template.Library()
register.filter("money", prices.money)


@register.filter
def counted(tokens: int | None) -> str:
    return "unknown" if tokens is None else f"{tokens:,}"


@register.filter
def took(length: timedelta | None) -> str:
    if length is None:
        return "–"
    if (milliseconds := round(length.total_seconds() * 1000)) < 1000:
        return _("%(milliseconds)s ms") % {"milliseconds": milliseconds}
    if milliseconds < 59_950:
        return f"{milliseconds / 1000:.1f} s"
    minutes, seconds = divmod(round(milliseconds / 1000), 60)
    return (
        _("%(minutes)s min %(seconds)s s") % {"minutes": minutes, "seconds": seconds}
        if minutes < 60
        else _("%(minutes)s h %(other_minutes)s min") % {"minutes": minutes // 60, "other_minutes": minutes % 60}
    )


@register.simple_tag
def chat_totals(conversation: Conversation) -> Totals:
    return total(Charge.objects.filter(exchange__turn__conversation=conversation, is_open=False))


@register.inclusion_tag("usage/warning.html")
def budget_warning(user: User, model: ChatModel | None) -> dict[str, Any]:
    standing = budgets.pressing(user, model)
    return {"standing": standing, "headline": standing and standing.headline(user)}
