from typing import Any

from django import template
from django.conf import settings
from django.utils.translation import gettext as _

from chatapp.accounts.models import User
from chatapp.chats.models import Conversation
from chatapp.providers.models import Provider

register = template.Library()


@register.simple_tag
def provider_alerts(user: User) -> list[Provider]:
    return list(Provider.objects.exclude(alert_call=None)) if user.is_admin else []


@register.simple_tag
def is_first_run(user: User) -> bool:
    return user.is_admin and not settings.DEMO and not Conversation.objects.exists()


@register.inclusion_tag("providers/steps.html")
def set_up_steps(current: int) -> dict[str, Any]:
    return {"steps": [_("Admin"), _("Model"), _("First answer")], "current": current}
