"""What the demo adds to the pages. Outside the demo each tag gives nothing."""

from typing import Any

from django import template
from django.conf import settings

from chatapp.accounts.models import User
from chatapp.calls.models import Call
from chatapp.calls.review import queue
from chatapp.providers.models import Provider

# What an empty chat offers to ask. Each one works with the smallest built-in model.
SUGGESTIONS: list[str] = [
    "Refund $640 on order 1042 because the mats arrived damaged.",
    "Refund $40 on order 1041 because it arrived late.",
    "What is the status of order 1043?",
    "Change the price of MAT-01 to $72.",
    'Email the customer of order 1044: "Your parcel ships tomorrow."',
]

register = template.Library()


@register.simple_tag
def in_demo() -> bool:
    return bool(settings.DEMO)


@register.simple_tag
def demo_accounts() -> list[User]:
    return list(User.objects.active_people().order_by("id")[:10]) if settings.DEMO else []


@register.simple_tag
def demo_suggestions() -> list[str]:
    return SUGGESTIONS if settings.DEMO else []


@register.inclusion_tag("demo/waiting.html")
def demo_waiting_call(user: User) -> dict[str, Any]:
    """The call that the demo opens with, for as long as it waits, and an account that can decide it."""
    call = Call.objects.first() if settings.DEMO else None
    if not call or not call.by_hand or call.state != Call.State.PENDING:
        return {}
    reviewers = (each for each in [user, *demo_accounts()] if queue.waiting_for(each).filter(pk=call.pk).exists())
    return {"call": call, "user": user, "reviewer": next(reviewers, None)}


@register.simple_tag
def demo_offers_docs_server() -> bool:
    return bool(settings.DEMO) and any(provider.may_host for provider in Provider.objects.all())
