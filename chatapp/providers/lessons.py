"""What Sayso has found out about a provider by using it. `Provider.recall` reads it."""

import logging
from datetime import timedelta
from typing import Any

from django.utils import timezone

from chatapp.lib import locks
from chatapp.providers.models import Provider

MOST_LESSONS = 200
LIFE = timedelta(days=7)

logger = logging.getLogger("chatapp.model")


def is_same_endpoint(one: Provider, other: Provider) -> bool:
    """Another key can belong to an organisation with other rules."""
    return (one.kind, one.account, one.api_key) == (other.kind, other.account, other.api_key)


@locks.transaction()
def remember(asked: Provider, subject: str, value: Any = True, *, model: str = "") -> None:
    """Without a model, it holds for all of them. It lapses, because servers are upgraded and accounts change."""
    locks.counters("provider", asked.pk)
    provider = Provider.objects.filter(pk=asked.pk).first()
    if not provider or not is_same_endpoint(provider, asked):
        return  # an admin changed it while it answered
    until = (timezone.now() + LIFE).timestamp()
    others = [each for each in provider.current_lessons if (each["model"], each["subject"]) != (model, subject)]
    asked.lessons = [*others, {"model": model, "subject": subject, "value": value, "until": until}][-MOST_LESSONS:]
    Provider.objects.filter(pk=asked.pk).update(lessons=asked.lessons)
    logger.info("provider=%s model=%a learnt %a: %a", asked.pk, model, subject, value)
