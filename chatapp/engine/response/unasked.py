"""Telling the admins that a provider ran a tool without approval."""

from django.urls import reverse

from chatapp.accounts.models import User
from chatapp.calls.models import Call
from chatapp.notifications.actions import News, tell
from chatapp.notifications.models import Channel, Notice
from chatapp.providers.models import Provider


def ran_unasked(provider: Provider, call: Call) -> None:
    """Call this in the transaction that records the call. The tool's name is the provider's word, so it stays out."""
    news = News(
        Notice.Event.UNASKED,
        f"{provider.title} ran a tool without approval",
        "The call is on record. The provider gets no more hosted servers until an admin allows them again.\n"
        "It has had the tokens of those servers, so consider replacing them.",
        reverse("call_activity", args=[call.pk]),
        {"provider": provider.name, "call": str(call.pk)},
    )
    tell(news, User.objects.filter(is_superuser=True), Channel.objects.filter(reviewers=None))
