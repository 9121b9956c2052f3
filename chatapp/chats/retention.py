"""Deleting chats that have been idle for longer than the operator keeps them."""

from datetime import timedelta
from uuid import UUID

from django.conf import settings
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from chatapp.calls.models import Call
from chatapp.chats import actions
from chatapp.chats.models import Conversation, Response, Turn
from chatapp.lib import locks
from chatapp.lib.threads import in_thread

BATCH = 50


def expired() -> QuerySet[Conversation]:
    if not settings.RETENTION_DAYS:
        return Conversation.objects.none()
    limit = timezone.now() - timedelta(days=settings.RETENTION_DAYS)
    return Conversation.objects.filter(
        ~Exists(Turn.objects.filter(conversation=OuterRef("pk"), state__in=Turn.OPEN)),
        ~Exists(Call.objects.filter(run__chat_id=OuterRef("pk"), state__in=Call.OPEN)),
        # An answer that waited long for an approval has yet to be read.
        ~Exists(Response.objects.filter(turn__conversation=OuterRef("pk"), started_at__gt=limit)),
        updated_at__lte=limit,
    )


async def expire_chats(_: str = "") -> None:
    """One batch. The sweep asks for the next."""
    oldest = expired().order_by("updated_at").values_list("pk", "owner")
    for pk, owner_id in await in_thread(lambda: list(oldest[:BATCH])):
        await in_thread(_expire, pk, owner_id)


@locks.transaction()
def _expire(pk: UUID, owner_id: int) -> None:
    locks.requester(owner_id)
    if chat := expired().filter(pk=pk).first():  # a message may have come since it was listed
        actions.delete_conversation(chat, has_expired=True)
