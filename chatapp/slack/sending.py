"""Posting the outbox's notices as direct messages, and keeping those that ask for a decision up to date.

Nothing is sent during a hold. The restore may be a rehearsal, with the real Sayso's tokens.
"""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from chatapp import jobs
from chatapp.calls import notices
from chatapp.hold.models import Hold
from chatapp.lib import locks
from chatapp.lib.digest import digest
from chatapp.lib.threads import in_thread
from chatapp.notifications import delivery
from chatapp.notifications.actions import BACK_OFF, GIVE_UP, outdate_slack_messages, wait_after
from chatapp.notifications.models import Notice, SlackAccount, SlackMessage
from chatapp.notifications.ways import Undelivered
from chatapp.slack import drawing, troubles
from chatapp.slack.blocks import Content
from chatapp.slack.models import Trouble

Part = Trouble.Part
ASKING = (Notice.Event.WAITING, Notice.Event.EXPIRING)
# Some changes raise no event for the call: an identical one comes, or a field becomes sensitive.
LOOK_AGAIN = timedelta(minutes=15)
CLAIM = timedelta(minutes=2)

logger = logging.getLogger(__name__)


def has_due_notices() -> bool:
    return _may_send(Part.POST) and delivery.due(Notice.Way.SLACK).exists()


def has_due_messages() -> bool:
    return _may_send(Part.UPDATE) and _due_messages().exists()


def _may_send(part: str) -> bool:
    return bool(settings.SLACK) and not Hold.current() and not troubles.is_paused(part)


def _due_messages() -> QuerySet[SlackMessage]:
    return SlackMessage.objects.filter(due_at__lte=timezone.now())


async def post_notices() -> None:
    while await in_thread(_may_send, Part.POST):
        if not await delivery.send_next(Notice.Way.SLACK, is_current=notices.is_current, send=_post):
            return


async def _post(notice: Notice) -> None:
    from chatapp.slack import client

    member_id, content, message = await in_thread(_draft, notice)
    async with _noting_trouble(Part.POST):
        channel, ts = await client.post(member_id, content)
    if message:
        message.channel, message.ts, message.shown = channel, ts, digest(content)
        await in_thread(keep, message)


def _draft(notice: Notice) -> tuple[str, Content, SlackMessage | None]:
    account = SlackAccount.of(notice.user) if notice.user else None
    if not account:
        raise Undelivered("The Slack account was unlinked.", is_final=True)
    if notice.event not in ASKING:
        return account.member_id, drawing.of_notice(notice), None
    message = SlackMessage(
        user=account.user,
        member_id=account.member_id,
        call_id=notice.data["call"],
        revision=notice.data["revision"],
        event=notice.event,
    )
    return account.member_id, drawing.of_message(message)[0], message


@locks.transaction()
def keep(message: SlackMessage) -> None:
    """It is looked at again at once, since the call may have changed while there was no row to mark."""
    SlackMessage.objects.bulk_create([message], ignore_conflicts=True)
    outdate_slack_messages(channel=message.channel, ts=message.ts)


async def update_messages() -> None:
    while message := await in_thread(_claim_next):
        try:
            is_asking = await _update(message)
        except Undelivered as problem:
            logger.warning("call=%s Slack message not updated: %a", message.call_id, str(problem))
            await in_thread(_record_failure, message, problem)
        else:
            await in_thread(_record, message, LOOK_AGAIN if is_asking else None, attempts=0)


@locks.transaction()
def _claim_next() -> SlackMessage | None:
    if not _may_send(Part.UPDATE):
        return None
    free = _due_messages().select_for_update(skip_locked=True)
    if message := free.order_by("due_at").first():
        message.due_at = timezone.now() + CLAIM  # Another worker may have the same job.
        # Should this process die, nobody knows what the message shows.
        SlackMessage.objects.filter(pk=message.pk).update(due_at=message.due_at, shown="")
    return message


async def _update(message: SlackMessage) -> bool:
    from chatapp.slack import client

    content, is_asking = await in_thread(drawing.of_message, message)
    if digest(content) != message.shown:
        async with _noting_trouble(Part.UPDATE):
            await client.update(message.channel, message.ts, content)
        message.shown = digest(content)
    return is_asking


def _record_failure(message: SlackMessage, problem: Undelivered) -> None:
    wait: timedelta | None = wait_after(message.attempts, problem)
    if problem.is_final or message.attempts * timedelta(seconds=BACK_OFF[-1]) > GIVE_UP:
        wait = None
    message.shown = ""
    _record(message, wait, attempts=message.attempts + 1)


@locks.transaction()
def _record(message: SlackMessage, wait: timedelta | None, *, attempts: int) -> None:
    now, stored = timezone.now(), SlackMessage.objects.filter(pk=message.pk)
    due_at = now + wait if wait else None
    if stored.filter(due_at=message.due_at).update(due_at=due_at, shown=message.shown, attempts=attempts):
        return
    # The call changed meanwhile. Another worker may have sent its newer state, and ours may have arrived after that.
    stored.update(due_at=now, shown="")
    jobs.enqueue("update_slack_messages")


@asynccontextmanager
async def _noting_trouble(part: str) -> AsyncIterator[None]:
    try:
        yield
    except Undelivered as problem:
        if isinstance(problem, troubles.BadContent):
            await in_thread(troubles.note, Part.CONTENT, problem)
        elif not problem.is_final:
            await in_thread(troubles.note, part, problem)
        raise
    await in_thread(troubles.clear, part)
