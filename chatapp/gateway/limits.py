"""What one agent may use. New and open calls are counted in the database, and requests in each process."""

import time
from collections import Counter
from contextlib import AbstractContextManager
from datetime import timedelta
from uuid import UUID

from django.conf import settings
from django.db.models import QuerySet

from chatapp.accounts import limits
from chatapp.accounts.limits import MINUTE, TooOften
from chatapp.accounts.models import Token
from chatapp.calls.models import Call
from chatapp.lib.errors import OverLimit
from chatapp.lib.prepared import Prepared
from chatapp.live.places import Places

MOST_OPEN = 200
MOST_HELD = 100
REQUESTS_PER_CALL = 5  # Besides its calls, an agent lists tools, waits and polls.

HELD = Places(MOST_HELD)  # by agent
_requests: Counter[tuple[int, int]] = Counter()  # by minute and agent


def spend_call(agent: Token) -> None:
    if _open_past_limit(agent.pk):
        raise OverLimit(
            f"Not run: this agent has {MOST_OPEN} open calls, which is the limit. Wait for one or withdraw it."
        )
    most = settings.AGENT_CALLS_PER_MINUTE
    limits.spend(
        limits.Limit(("agent", agent.pk), most, MINUTE, f"Not run: an agent can make {most:,} calls a minute.")
    )


@Prepared
def _open_past_limit(agent_id: int) -> QuerySet[Call, UUID]:
    calls = Call.objects.filter(agent_id=agent_id, state__in=Call.OPEN).order_by()
    return calls.values_list("pk", flat=True)[MOST_OPEN - 1 : MOST_OPEN]


def count_request(agent: Token) -> None:
    minute, seconds = map(int, divmod(time.monotonic(), 60))
    if _requests and next(iter(_requests))[0] != minute:
        _requests.clear()
    _requests[minute, agent.pk] += 1
    if _requests[minute, agent.pk] > (most := REQUESTS_PER_CALL * settings.AGENT_CALLS_PER_MINUTE):
        raise TooOften(f"An agent can send {most:,} requests a minute.", timedelta(seconds=60 - seconds))


def holding(agent: Token) -> AbstractContextManager[object]:
    if HELD.is_full(agent.pk):
        raise OverLimit(f"This agent has {HELD.most} requests open, which is the limit. Try again when one has ended.")
    return HELD.take(agent.pk)
