"""Noting what providers keep of a chat, and deleting it there once the chat is gone."""

import logging
from collections.abc import Iterable
from datetime import timedelta
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from chatapp.chats.models import RemoteCopy, Response
from chatapp.engine.toolset import Toolset
from chatapp.hold.models import Hold
from chatapp.lib import locks, rows
from chatapp.lib.threads import in_thread
from chatapp.providers import client
from chatapp.providers.errors import ModelError
from chatapp.providers.models import Provider
from chatapp.providers.reading import Reading

Kind = RemoteCopy.Kind
BATCH = 100
FIRST_WAIT, LONGEST_WAIT = timedelta(minutes=1), timedelta(days=1)
MOST_ATTEMPTS = 42  # about a month

logger = logging.getLogger(__name__)


def note(chat_id: UUID | None, provider: Provider, copies: Iterable[tuple[Kind, object]]) -> None:
    """Without a chat, since it was deleted meanwhile, they are deleted at the next sweep."""
    noted = [
        RemoteCopy(conversation_id=chat_id, account=provider.account, kind=kind, remote_id=remote_id)
        for kind, remote_id in copies
        if isinstance(remote_id, str) and 0 < len(remote_id) <= 500 and remote_id.isprintable()
    ]
    rows.insert_all(noted, on_conflict="DO NOTHING")


def note_response(response: Response | None, toolset: Toolset, reading: Reading) -> None:
    begun = [entry["item"] for entry in response.progress] if response else []
    copies = [(Kind.CONTAINER, item.get("container_id")) for item in [*reading.items, *begun]]
    if toolset.stores:
        copies += [(Kind.RESPONSE, remote_id) for remote_id in [*reading.abandoned, reading.id]]
    note(response.turn.conversation_id if response else None, toolset.model.provider, copies)


def due_copies() -> QuerySet[RemoteCopy]:
    if Hold.current():  # This may be a rehearsal, and the real Sayso may still use them.
        return RemoteCopy.objects.none()
    return RemoteCopy.objects.filter(conversation=None, due_at__lte=timezone.now())


async def erase_copies() -> None:
    """One batch. The sweep asks for the next."""
    down: set[int] = set()
    for copy, provider in await in_thread(_claim):
        if provider.pk in down:
            continue
        try:
            await client.delete(provider, copy.kind, copy.remote_id)
        except ModelError as error:
            logger.warning("provider=%s did not delete one of its %s: %a", provider.pk, copy.kind, error.cause)
            if not error.bad_request:  # which would be about this one alone
                down.add(provider.pk)
        else:
            await in_thread(locks.delete_unheld, RemoteCopy.objects.filter(pk=copy.pk))


@locks.transaction()
def _claim() -> list[tuple[RemoteCopy, Provider]]:
    """The next attempt is set before this one is made, so a job that is lost needs no recovery."""
    locks.counters("remote copies", "due")
    providers = {provider.account: provider for provider in Provider.objects.all()}
    due = list(due_copies().order_by("due_at")[:BATCH])
    # An id must not be sent to another address than the one that gave it.
    live = [copy for copy in due if copy.account in providers and copy.attempts < MOST_ATTEMPTS]
    if lost := {copy.pk for copy in due} - {copy.pk for copy in live}:
        logger.warning("Gave up deleting %d things at providers that were removed, moved or kept failing.", len(lost))
        RemoteCopy.objects.filter(pk__in=lost).delete()
    for copy in live:
        copy.due_at = timezone.now() + min(FIRST_WAIT * 2 ** min(copy.attempts, 20), LONGEST_WAIT)
        copy.attempts += 1
    RemoteCopy.objects.bulk_update(live, ["due_at", "attempts"])
    return [(copy, providers[copy.account]) for copy in live]
