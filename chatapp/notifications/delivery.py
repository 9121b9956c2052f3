"""Emptying the outbox. Each channel has a job of its own, as have mail and Slack, so no receiver waits for another.

Delivery is at least once: after a crash between sending and recording, a notice goes again under the same id.
"""

import asyncio
import logging
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from datetime import timedelta
from functools import partial

from django.conf import settings
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone

from chatapp import jobs
from chatapp.lib import locks
from chatapp.lib.origin import link_to
from chatapp.lib.threads import in_thread
from chatapp.notifications import actions
from chatapp.notifications.models import Channel, Notice, NoticeEvent
from chatapp.notifications.ways import Undelivered, mail, services, webhook

Sender = Callable[[Notice], Awaitable[None]]  # It raises Undelivered.

LONGEST_ATTEMPT = 60.0  # seconds; a receiver that trickles its answer never trips a socket's timeout
logger = logging.getLogger(__name__)


def has_due_events() -> bool:
    return NoticeEvent.objects.filter(due_at__lte=timezone.now()).exists()


def _all_due(*, only_tests: bool) -> QuerySet[Notice]:
    notices = Notice.objects.filter(due_at__lte=timezone.now())
    return notices.filter(event=Notice.Event.TEST) if only_tests else notices


def due(lane: str, *, only_tests: bool = False) -> QuerySet[Notice]:
    """A lane is a channel's id, "slack" for direct messages, or "" for mail."""
    notices = _all_due(only_tests=only_tests)
    if lane == Notice.Way.SLACK:
        return notices.filter(way=Notice.Way.SLACK)
    return _not_for_slack(notices).filter(channel=int(lane) if lane else None)


def due_channels(*, only_tests: bool = False) -> list[object]:
    """Their ids, and an empty one for mail."""
    notices = _not_for_slack(_all_due(only_tests=only_tests)).order_by()
    return [channel_id or "" for channel_id in notices.values_list("channel", flat=True).distinct()]


def _not_for_slack(notices: QuerySet[Notice]) -> QuerySet[Notice]:
    """Once Slack is no longer set up, its notices fall to the job for mail, which drops them as unwanted."""
    return notices.exclude(way=Notice.Way.SLACK) if settings.SLACK else notices


async def send_notices(channel_id: str = "", *, is_current: Callable[[Notice], bool], only_tests: bool = False) -> None:
    """Without a channel, send the mail. `is_current` says whether a notice is still true for its receiver."""
    while await send_next(
        channel_id,
        is_current=is_current,
        send=lambda notice: _on_own_thread(partial(_send, notice)),
        only_tests=only_tests,
    ):
        pass


async def send_next(lane: str, *, is_current: Callable[[Notice], bool], send: Sender, only_tests: bool = False) -> bool:
    """False if nothing was due."""
    if not (notice := await in_thread(_next, lane, only_tests)):
        return False
    try:
        is_due = await in_thread(lambda: notice.is_wanted and is_current(notice))
    except Exception as error:
        if not jobs.will_pass(error):
            await in_thread(actions.record_attempt, notice, Undelivered(jobs.FAULT))
        raise
    if not is_due:
        await in_thread(actions.finish, notice, Notice.State.DROPPED)
        return True
    if problem := await _attempt(notice, send):
        logger.warning("notice=%s channel=%s not delivered: %a", notice.pk, lane or "-", str(problem))
    await in_thread(actions.record_attempt, notice, problem)
    return True


@locks.transaction()
def _next(lane: str, only_tests: bool) -> Notice | None:
    locks.counters("outbox", lane)
    waiting = due(lane, only_tests=only_tests)
    if notice := waiting.select_related("user", "channel").order_by("due_at", "created_at").first():
        # Another worker may have the same job.
        waiting.filter(pk=notice.pk).update(due_at=timezone.now() + timedelta(seconds=2 * LONGEST_ATTEMPT))
    return notice


async def _attempt(notice: Notice, send: Sender) -> Undelivered | None:
    try:
        await asyncio.wait_for(send(notice), LONGEST_ATTEMPT)
    except Undelivered as problem:
        return problem
    except TimeoutError:
        return Undelivered(f"The receiver had not finished after {LONGEST_ATTEMPT:g} seconds.")
    except Exception as error:  # its message could quote the address
        return Undelivered(f"Sending failed with {type(error).__name__}.")
    return None


def _send(notice: Notice) -> None:
    if notice.channel and notice.channel.kind == Channel.Kind.WEBHOOK:
        webhook.send(notice.message, notice.channel.url, notice.channel.secret)
    elif notice.channel:
        services.send(notice.message, notice.channel.url)
    elif notice.user:
        footer = f"-- \nTurn these emails off at {link_to(reverse('notices'))}\n"
        body = f"{notice.text}\n\n{link_to(notice.path)}\n\n{footer}"
        mail.send(notice.user.email, notice.title, body, notice.pk.hex)


def _on_own_thread(work: Callable[[], None]) -> asyncio.Future[None]:
    """Receivers that hang would fill a pool, and a pool's threads hold up the end of the process."""
    outcome: Future[None] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            work()
        except Exception as error:
            outcome.set_exception(error)
        else:
            outcome.set_result(None)

    threading.Thread(target=run, name="notice", daemon=True).start()
    return asyncio.wrap_future(outcome)
