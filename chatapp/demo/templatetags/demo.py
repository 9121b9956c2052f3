"""What the demo adds to the pages. Outside the demo each tag gives nothing."""

from dataclasses import dataclass

from django import template
from django.conf import settings

from chatapp.accounts.models import User
from chatapp.calls.models import Call
from chatapp.calls.review import queue
from chatapp.demo import first_calls
from chatapp.providers.models import ChatModel, Provider
from chatapp.web.presenters.cards import Card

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


@dataclass(frozen=True)
class FirstCall:
    card: Card
    is_visible: bool
    next_reviewer: User | None  # to switch to, when the call waits for someone else


@register.simple_tag
def demo_first_calls(user: User) -> list[FirstCall]:
    if not settings.DEMO:
        return []
    calls = [call for call in (first_calls.refund(), first_calls.price_change()) if call]
    visible = Call.objects.visible_to(user)
    return [FirstCall(card, visible.contains(card.call), _next_reviewer(card)) for card in Card.for_calls(calls, user)]


def _next_reviewer(card: Card) -> User | None:
    if card.can_decide or card.call.state != Call.State.PENDING:
        return None
    return next((each for each in demo_accounts() if queue.waiting_for(each).contains(card.call)), None)


@register.simple_tag
def demo_auditor() -> User | None:
    return next((each for each in demo_accounts() if each.is_auditor), None)


@register.simple_tag
def demo_model(user: User) -> ChatModel | None:
    """The one that a new chat would use."""
    return ChatModel.objects.offered_to(user).first() if settings.DEMO else None


@register.simple_tag
def demo_offers_docs_server() -> bool:
    return bool(settings.DEMO) and any(provider.may_host for provider in Provider.objects.all())
