from datetime import UTC, datetime

from chatapp.policy.facts import Earlier, Facts
from chatapp.policy.timeline import Entry, HistoryAt, Timeline

NOON = datetime(2027, 1, 4, 12, tzinfo=UTC)


def earlier(arguments, *, endpoint="here", server="store", tool="refund", state="succeeded", by="support", at=NOON):
    return Entry(Earlier(server, tool, arguments, arguments, state), object(), by, endpoint, at, at)


def call(arguments=None, before=(), *, tool="refund", now=NOON, **more):
    here = frozenset({"here"})
    history = HistoryAt(Timeline(before), now, "support", here, tool)
    return Facts(1, here, tool, "store", arguments or {}, "support", history=history, now=now, **more)
