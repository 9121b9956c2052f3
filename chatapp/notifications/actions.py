from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from chatapp import jobs, live
from chatapp.accounts.models import User
from chatapp.audit.actions import record
from chatapp.lib import locks, rows
from chatapp.lib.digest import digest
from chatapp.lib.errors import Conflict, Refused
from chatapp.live import topics
from chatapp.notifications.models import Channel, Notice, NoticeEvent, Preference, SlackMessage
from chatapp.notifications.ways import Undelivered

State, Way = Notice.State, Notice.Way
BACK_OFF = (5, 15, 60, 300, 900)  # seconds before each further attempt; the last repeats
GIVE_UP = timedelta(days=14)
KEEP = timedelta(days=30)


@dataclass(frozen=True)
class News:
    """What a notice says, whoever gets it."""

    event: str
    title: str
    text: str
    path: str
    data: dict[str, Any] = field(default_factory=dict)


@locks.policy()
def save_channel(channel: Channel, actor: User | None) -> None:
    channel.full_clean()
    channel.save()
    record(
        "channel.saved",
        channel,
        actor,
        kind=channel.kind,
        destination=digest(channel.url, channel.secret),
        reviewers=channel.reviewers_id,
        enabled=channel.enabled,
    )
    channel.notices.filter(state=State.QUEUED).update(due_at=timezone.now())  # the change may be the repair
    jobs.enqueue("send_notices", channel.pk)


@locks.policy()
def delete_channel(channel: Channel, actor: User) -> None:
    record("channel.deleted", channel, actor)
    for notice in channel.notices.filter(state=State.QUEUED):
        finish(notice, State.DROPPED)
    channel.delete()


@locks.transaction()
def save_preference(user: User, *, browser: bool, email: bool) -> None:
    locks.requester(user.pk)
    Preference(user=user, browser=browser, email=email).save()
    record("notices.chosen", user, user, browser=browser, email=email)


@locks.policy()
def test_channel(channel: Channel, actor: User) -> None:
    _queue(_test(), Way.CHANNEL, channel=channel, actor=actor)


@locks.transaction()
def test_email(user: User) -> None:
    locks.requester(user.pk)
    if reason := Preference.of(user).why_no_email:
        raise Refused(reason)
    recent = Notice.objects.filter(user=user, created_at__gt=timezone.now() - timedelta(minutes=1))
    if recent.filter(event=Notice.Event.TEST).exists():
        raise Conflict(_("You asked for a test less than a minute ago. Give it time to arrive."))
    _queue(_test(), Way.EMAIL, user=user, actor=user)


def _test() -> News:
    return News(Notice.Event.TEST, "Test notice", "Notices from Sayso arrive here.", reverse("queue"))


def raise_events(about: str, subject_ids: Iterable[object]) -> None:
    """Call this in the transaction of a change. A job then works out whom to tell, so a crash loses no notice."""
    now = timezone.now()
    events = [NoticeEvent(about=about, subject_id=str(pk), due_at=now) for pk in subject_ids]
    rows.insert_all(events, on_conflict="(about, subject_id) DO UPDATE SET due_at = excluded.due_at")
    jobs.enqueue("compose_notices")


def mark_told(event: NoticeEvent, told: Iterable[str], *, until: datetime | None = None, is_over: bool = False) -> None:
    """Call this in the transaction that queued the notices for it."""
    rows.change(event, told=list(told), due_at=until, closed_at=timezone.now() if is_over else None)


@locks.transaction()
def tell(news: News, people: Iterable[User], channels: Iterable[Channel] = ()) -> None:
    """Queue a notice for each channel, and for each way in which these people want to be told."""
    for user in people:
        for way in (Way.BROWSER, Way.EMAIL, Way.SLACK):
            _queue(news, way, user=user)
    for channel in channels:
        _queue(news, Way.CHANNEL, channel=channel)


def _queue(news: News, way: str, actor: User | None = None, **receiver: User | Channel) -> None:
    notice = Notice(way=way, **asdict(news), **receiver)
    if not notice.is_wanted:
        return
    if way == Way.BROWSER:  # open pages fetch it themselves
        notice.state, notice.due_at, notice.finished_at = State.SENT, None, notice.created_at
        live.publish(topics.user(notice.user_id), "notices")
    else:
        _enqueue(notice)
    notice.save(force_insert=True)
    ids = {"user": notice.user_id, "channel": notice.channel_id, "call": news.data.get("call")}
    record("notice.queued", notice, actor, event=news.event, way=way, **ids)


def _enqueue(notice: Notice) -> None:
    if notice.way == Way.SLACK:
        jobs.enqueue("post_to_slack")
    else:
        jobs.enqueue("send_notices", notice.channel_id or "")


def outdate_slack_messages(**which: object) -> None:
    """Have these compared with their calls, and updated where they differ."""
    if settings.SLACK and SlackMessage.objects.filter(**which).update(due_at=timezone.now()):
        jobs.enqueue("update_slack_messages")


def wait_after(attempts: int, problem: Undelivered | None) -> timedelta:
    """`attempts` are those before the one that has just been made."""
    if problem and problem.retry_after:
        return timedelta(seconds=problem.retry_after)
    return timedelta(seconds=BACK_OFF[min(attempts, len(BACK_OFF) - 1)])


@locks.transaction()
def record_attempt(notice: Notice, problem: Undelivered | None) -> None:
    locks.counters("notice", notice.pk)
    now = timezone.now()
    wait = wait_after(notice.attempts, problem)
    queued = Notice.objects.filter(pk=notice.pk, state=State.QUEUED)
    queued.update(attempts=notice.attempts + 1, due_at=now + wait, error=str(problem or notice.error))
    if not problem:
        finish(notice, State.SENT)
    elif problem.is_final or notice.created_at + GIVE_UP < now:
        finish(notice, State.FAILED)


@locks.transaction()
def finish(notice: Notice, state: str) -> None:
    locks.counters("notice", notice.pk)
    queued = Notice.objects.filter(pk=notice.pk, state=State.QUEUED)
    if queued.update(state=state, due_at=None, finished_at=timezone.now()):
        record(f"notice.{state}", notice)


@locks.policy()
def retry(notices: QuerySet[Notice], actor: User) -> int:
    """Try those that are queued or have failed again now. Returns their number."""
    unsent = list(notices.filter(state__in=[State.QUEUED, State.FAILED]))
    for notice in unsent:
        notice.state, notice.due_at, notice.finished_at = State.QUEUED, timezone.now(), None
        notice.save(update_fields=["state", "due_at", "finished_at"])
        record("notice.retried", notice, actor)
        _enqueue(notice)
    return len(unsent)


def end_back_off() -> None:
    """At start: the restart may have been to repair the mail settings or the network."""
    Notice.objects.filter(due_at__gt=timezone.now()).update(due_at=timezone.now())


def old_rows() -> list[QuerySet[Any]]:
    long_ago = timezone.now() - KEEP
    old: list[QuerySet[Any]]
    old = [Notice.objects.filter(finished_at__lt=long_ago), NoticeEvent.objects.filter(closed_at__lt=long_ago)]
    return [*old, SlackMessage.objects.filter(created_at__lt=long_ago, due_at=None)] if settings.SLACK else old


def prune() -> None:
    for old in old_rows():
        locks.delete_unheld(old)
