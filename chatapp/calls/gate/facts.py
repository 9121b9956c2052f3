"""Gathering what the rules can know about a call."""

import json
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cache, partial
from typing import Any

from django.db.models import Q
from django.utils import timezone

from chatapp.calls.models import Call
from chatapp.calls.models.queries import MAY_HAVE_RUN
from chatapp.calls.runs import caller_of
from chatapp.policy.conditions import RECENT_STATES, Earlier, Facts
from chatapp.servers.models import Tool
from chatapp.servers.schemas import undeclared

State = Call.State
WINDOW = timedelta(hours=24)


def versions_of(call: Call, at: datetime | None = None) -> list[Facts]:
    """The call as it stands and, if it was edited, as the model proposed it. `at` looks back to an earlier moment.

    A tool may or may not read a name that it does not declare, so each is judged with such names and without them.
    """
    earlier = cache(partial(_recent, call, at))
    facts = Facts(
        server_id=call.server_id,
        endpoints=frozenset({call.endpoint, *(call.server.endpoints if call.server else ())}),
        tool=call.tool,
        server=call.server_name,
        arguments=call.arguments,
        requester=call.requester_name,
        groups=cache(lambda: [group.name for group in call.requester.groups.all()] if call.requester else []),
        used=cache(partial(_used, call)),
        hosted_tools=cache(lambda: caller_of(call.run).provider_tools_before(call)),
        recent=lambda: [whole for whole, _ in earlier()],
        origin=call.origin,
        agent=call.agent_name,
    )
    given = [facts, replace(facts, arguments=call.proposed)] if call.is_edited else [facts]
    tool = call.find_tool()
    declared = [
        replace(
            each,
            arguments=undeclared.without(each.arguments, find_undeclared(each.arguments, tool)),
            recent=lambda: [bare for _, bare in earlier()],
        )
        for each in given
    ]
    return [*given, *declared]


def find_undeclared(arguments: dict[str, Any], tool: Tool | None) -> undeclared.Marks:
    return undeclared.find(arguments, tool.input_schema).marks if tool else {}


def _used(call: Call) -> list[tuple[str, str]]:
    """Only what was sent before the model proposed this call can have shaped it."""
    if not call.run.chat_id:
        return []
    sent = Call.objects.filter(run__chat_id=call.run.chat_id, started_at__lte=call.created_at).exclude(pk=call.pk)
    return list(sent.order_by().values_list("server_name", "tool").distinct())


def _recent(call: Call, at: datetime | None) -> list[tuple[Earlier, Earlier]]:
    """Each earlier call as it was sent, and without its undeclared names.

    Calls are approved one at a time, and each counts those approved before it.
    So of two refunds that pass a limit together, the second is held, and approving it does not hold up the first.
    """
    since = (at or timezone.now()) - WINDOW
    through = Call.objects.filter(
        MAY_HAVE_RUN | Q(state=State.APPROVED),
        Q(started_at=None) | Q(started_at__gte=since),
        requester=call.requester_id,
    ).exclude(pk=call.pk)
    through = through.exclude(~Q(state=State.APPROVED), started_at=None, restored_at__lt=since)
    if until := at or call.approved_at:
        through = through.filter(Q(approved_at__lte=until) | Q(restored_at__lte=until))
    rows = through.values_list("endpoint", "server_name", "tool", "arguments_json", "state", "basis__undeclared")
    found = []
    for endpoint, name, tool, text, state, marks in rows:
        if state not in RECENT_STATES:
            state = State.UNKNOWN  # It was restored, and has not been sent since.
        whole = Earlier(endpoint, name, tool, json.loads(text), state)
        found.append((whole, replace(whole, arguments=undeclared.without(whole.arguments, marks or {}))))
    return found
