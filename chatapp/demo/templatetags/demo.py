"""What the demo adds to the pages. Outside the demo each tag gives nothing."""

from django import template
from django.conf import settings

from chatapp.accounts.models import User
from chatapp.demo.prompts import SUGGESTIONS
from chatapp.providers.models import Provider

register = template.Library()


@register.simple_tag
def in_demo() -> bool:
    return bool(settings.DEMO)


@register.simple_tag
def demo_accounts() -> list[User]:
    return list(User.objects.filter(is_active=True).order_by("id")[:10]) if settings.DEMO else []


@register.simple_tag
def demo_suggestions() -> list[str]:
    return SUGGESTIONS if settings.DEMO else []


@register.simple_tag
def demo_offers_docs_server() -> bool:
    return bool(settings.DEMO) and any(provider.may_host for provider in Provider.objects.all())
