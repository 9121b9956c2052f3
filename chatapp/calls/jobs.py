from django.utils import timezone

from chatapp import jobs
from chatapp.calls import notices, rechecks, unavailable_servers
from chatapp.calls.models import Call, UnavailableServer
from chatapp.calls.previews import running
from chatapp.calls.sending import delays, direct, lost_sessions, preflight
from chatapp.hold.models import Hold
from chatapp.lib.threads import in_thread
from chatapp.notifications import delivery
from chatapp.servers.mcp import pool


def review_open_calls(requester_id: str = "") -> None:
    if requester_id:
        rechecks.review_calls_under_limits(requester_id)
    else:
        rechecks.review_open_calls()
        unavailable_servers.review()
        notices.look_again()


async def end_sessions() -> None:
    """End the sessions that are over, and mark the calls that waited to go in them."""
    for place in await pool.end_unwanted():
        await in_thread(lost_sessions.mark_waiting, place)


async def send_notices(channel_id: str = "") -> None:
    """Notices wait for the end of a hold, since a rehearsal has the real channels and people's real addresses."""
    is_on_hold = bool(await in_thread(Hold.current))
    await delivery.send_notices(channel_id, is_current=notices.is_current, only_tests=is_on_hold)


jobs.register(
    "send_call",
    direct.send_call,
    give_up=delays.give_up,
    for_each=lambda: Call.objects.ready_to_send().due(timezone.now()),
    is_urgent=True,
)
jobs.register(
    "retry_hosted",
    preflight.retry_hosted,
    give_up=delays.give_up,
    for_each=lambda: Call.objects.filter(state=Call.State.APPROVED, hosted=True, retry_at__lte=timezone.now()),
)
jobs.register("run_preview", running.run_preview, give_up=running.give_up, for_each=running.calls_with_loading_previews)
jobs.register("review_open_calls", review_open_calls)
jobs.register("review_shared_total", rechecks.review_shared_total)
jobs.register("review_calls_of", rechecks.review_calls_of)

jobs.register("end_overdue_call", rechecks.mark_unknown, for_each=rechecks.running_calls)
jobs.register("expire_calls", rechecks.expire_calls, when=lambda: bool(rechecks.unsent_calls()))
jobs.register("escalate_calls", rechecks.escalate_calls, when=lambda: bool(rechecks.calls_to_escalate()))
jobs.register("expire_question", rechecks.expire_question, for_each=rechecks.asking_calls)
jobs.register(
    "review_sign_ins",
    unavailable_servers.review,
    when=lambda: UnavailableServer.objects.filter(is_waiting=True).exists(),
)
jobs.register("end_sessions", end_sessions, when=lambda: True)

jobs.register("compose_notices", notices.compose_notices, when=delivery.has_due_events)
jobs.register("send_notices", send_notices, for_each=lambda: delivery.due_channels(only_tests=bool(Hold.current())))
