"""Deleting chats that have been idle for longer than the operator keeps them."""

from datetime import timedelta

from django.conf import settings
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from chatapp import jobs
from chatapp.calls.models import Call
from chatapp.chats import actions
from chatapp.chats.models import Conversation, Response, Turn
from chatapp.hold.models import Hold
from chatapp.lib import locks

BATCH = 50


def expired() -> QuerySet[Conversation]:
    if not settings.RETENTION_DAYS:
        return Conversation.objects.none()
    limit = timezone.now() - timedelta(days=settings.RETENTION_DAYS)
    return Conversation.objects.filter(
        ~Exists(Turn.objects.filter(conversation=OuterRef("pk"), state__in=Turn.OPEN)),
        ~Exists(Call.objects.filter(run__chat_id=OuterRef("pk"), state__in=Call.OPEN)),
        # An answer or an outcome that waited long for an approval has yet to be read.
        ~Exists(Response.objects.filter(turn__conversation=OuterRef("pk"), started_at__gt=limit)),
        ~Exists(Call.objects.filter(run__chat_id=OuterRef("pk"), proposal__is_kept=True, finished_at__gt=limit)),
        updated_at__lte=limit,
    )


def due() -> QuerySet[Conversation]:
    """None during a hold. A chat that looks idle in a backup may be the very one that it was restored for."""
    if settings.RETENTION_DAYS and Hold.current():
        return Conversation.objects.none()
    return expired()


def expire_chats() -> None:
    """One batch. The sweep asks for the next."""
    oldest = due().order_by("updated_at").only("owner")
    jobs.do_each(_expire, oldest[:BATCH])


@locks.transaction()
def _expire(listed: Conversation) -> None:
    locks.requester(listed.owner_id)
    if chat := due().filter(pk=listed.pk).first():  # a message may have come since it was listed
        actions.delete_conversation(chat, has_expired=True)
